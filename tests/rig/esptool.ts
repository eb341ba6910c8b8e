import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '#shared/contract/errors.ts';
import { findProgram } from '#shared/exec/find-program.ts';
import { run } from '#shared/exec/run.ts';
import type { Deck } from './deck.ts';
import { ROOT } from './paths.ts';

const ENVIRONMENT = join(ROOT, '.cache', 'esptool');

function findEsptool(): string | null {
  return findProgram('esptool') ?? findProgram('esptool.py') ?? findProgram(join(ENVIRONMENT, 'bin', 'esptool'));
}

/** Gets esptool if there is none and micromamba can. A failure stops only the tests that need it. */
export async function installEsptool(): Promise<void> {
  const micromamba = findProgram('micromamba');
  if (findEsptool() || !micromamba) return;
  console.error('Installing esptool with micromamba');
  const args = ['create', '-yq', '--no-pyc', '-p', ENVIRONMENT, '--override-channels', '-c', 'conda-forge'];
  await run(micromamba, [...args, 'esptool=5.1.0'], { timeoutMs: 600_000 }).catch((error: unknown) =>
    console.error(messageOf(error)),
  );
}

/** Puts esptool on a deck's PATH, with deadlines that only bound a hang. */
export function provideEsptool({ env, folder }: Deck): void {
  const path = findEsptool();
  if (!path)
    throw new Error('esptool is missing. Run `pipx install esptool`, or install micromamba and run the tests again.');
  env.PATH += `:${dirname(path)}`;
  env.ESPTOOL_CFGFILE = join(folder, 'esptool.cfg');
  writeFileSync(env.ESPTOOL_CFGFILE, '[esptool]\ntimeout = 60\nsync_timeout = 60\nmem_end_rom_timeout = 60\n');
}
