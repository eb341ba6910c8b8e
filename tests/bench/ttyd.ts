import { join } from 'node:path';
import { findProgram, programFolders } from '#shared/exec/find-program.ts';
import { ROOT } from '#tests/rig/paths.ts';

export const TTYD_PREFIX = join(ROOT, '.cache', 'ttyd');

export function findTtyd(): string | null {
  return findProgram('ttyd', [...programFolders(), join(TTYD_PREFIX, 'bin')]);
}
