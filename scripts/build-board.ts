import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';

const OUT = resolve('dist/web');

export async function buildBoard(): Promise<void> {
  await build({
    configFile: false,
    root: 'clients/web',
    logLevel: 'warn',
    build: {
      outDir: OUT,
      // A page that is still open may yet ask for a chunk of the last build.
      emptyOutDir: false,
      // The content security policy allows no `data:` address.
      assetsInlineLimit: 0,
      modulePreload: { polyfill: false },
      // The first versions with `light-dark()`, which the style sheets use as it is.
      target: ['chrome123', 'firefox120', 'safari17.5'],
      // "use client" is for servers that render React, and means nothing here.
      rolldownOptions: { checks: { moduleLevelDirective: false } },
    },
  });
  const assets = join(OUT, 'assets');
  const names = readdirSync(assets);
  for (const name of names.filter((name) => !name.endsWith('.gz') && !names.includes(`${name}.gz`)))
    writeFileSync(join(assets, `${name}.gz`), gzipSync(readFileSync(join(assets, name)), { level: 9 }));
}
