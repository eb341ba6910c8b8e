import { join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');
export const ODCTL = join(ROOT, 'dist', 'odctl.js');
export const CACHE_BIN = join(ROOT, '.cache', 'bin');
export const VENDOR_BIN = join(ROOT, 'tests', 'rig', 'vendor', 'node_modules', '.bin');
/** The makers' builds of OpenCode and Kilo, whose packages link no command. */
export const VENDOR_BUILDS = {
  opencode: join(VENDOR_BIN, '..', 'opencode-linux-x64', 'bin'),
  kilo: join(VENDOR_BIN, '..', '@kilocode', 'cli-linux-x64', 'bin'),
};
export const FIXTURES = join(ROOT, 'tests', 'fixtures');
