import { chmodSync } from 'node:fs';
import { build } from 'esbuild';
import { buildBoard } from './build-board.ts';

// Split into chunks so that a command loads only the code it runs. Old chunks are left in place:
// an Overdeck that is running from this folder may still need them.
await build({
  entryPoints: { odctl: 'clients/cli/main.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: ['better-sqlite3'],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as createNodeRequire } from 'node:module'; const require = createNodeRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
chmodSync('dist/odctl.js', 0o755);

await buildBoard();
