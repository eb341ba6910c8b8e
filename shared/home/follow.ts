import { type FSWatcher, watch } from 'node:fs';
import { basename, dirname } from 'node:path';

/** Watches the folder, since our files are replaced by a rename and may not be there yet. */
export function followFile(path: string, onChange: () => void): FSWatcher {
  return watch(dirname(path), (_, name) => name === basename(path) && onChange());
}
