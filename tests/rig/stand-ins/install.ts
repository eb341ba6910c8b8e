import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { Deck } from '../deck.ts';
import { ROOT } from '../paths.ts';
import { STAND_INS } from './index.ts';

/** Puts the stand-ins on the PATH of a deck that is not yet started. */
export async function installStandIns(deck: Deck): Promise<void> {
  const folder = join(deck.folder, 'stand-ins');
  const program = join(folder, 'program.cjs');
  mkdirSync(folder);
  await build({
    entryPoints: [join(import.meta.dirname, 'program.ts')],
    outfile: program,
    bundle: true,
    platform: 'node',
    packages: 'external',
    alias: { '#shared': join(ROOT, 'shared') },
    banner: { js: '#!/usr/bin/env node' },
  });
  chmodSync(program, 0o755);
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  for (const name of Object.keys(STAND_INS)) symlinkSync(program, join(folder, name));
  deck.env.PATH = `${folder}:${deck.env.PATH}`;
}
