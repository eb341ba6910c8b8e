import { join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');
export const ODCTL = join(ROOT, 'dist', 'odctl.js');
export const CACHE_BIN = join(ROOT, '.cache', 'bin');
export const VENDOR_BIN = join(ROOT, 'tests', 'rig', 'vendor', 'node_modules', '.bin');
export const FIXTURES = join(ROOT, 'tests', 'fixtures');
