import { chmodSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import { DEVELOPMENT_MARK, ENTRY, FILE_LIST, NATIVE_PACKAGES } from '#shared/update/layout.ts';
import { buildBoard } from './build-board.ts';
import { buildSimulator } from './build-simulator.ts';
import { FOR_NODE } from './for-node.ts';

const SCRIPT_FOLDERS = ['shared/exec', 'services/fleet/scripts', 'services/seats/scripts'];

/** `z` carries some fifty translations of its messages, which every process would load and none use. */
const withoutZodLocales: Plugin = {
  name: 'without-zod-locales',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    })),
};

// Split into chunks so that a command loads only the code it runs. Old chunks are left in place:
// an Overdeck that is running from this folder may still need them.
const { metafile } = await build({
  ...FOR_NODE,
  entryPoints: { odctl: 'clients/cli/entry.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  metafile: true,
  // V8 keeps each chunk's text for good, at two bytes a character if any comment is not Latin-1. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'external',
  lineLimit: 200,
  plugins: [withoutZodLocales],
  // Its main entry finds its parts by a require() that a bundler cannot follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // ssh2 works without its two optional native parts, which are never built.
  external: [...NATIVE_PACKAGES, '#package.json', 'cpu-features', '*.node'],
});
chmodSync(ENTRY, 0o755);

const scripts = SCRIPT_FOLDERS.flatMap((folder) => {
  const names = readdirSync(folder).filter((name) => name.endsWith('.sh'));
  for (const name of names) copyFileSync(`${folder}/${name}`, `dist/chunks/${name}`);
  return names;
});

const files = [
  ...Object.keys(metafile.outputs),
  ...scripts.map((name) => `dist/chunks/${name}`),
  ...(await buildBoard()),
  ...(await buildSimulator()),
];
writeFileSync(FILE_LIST, JSON.stringify(files));
writeFileSync(DEVELOPMENT_MARK, '');
