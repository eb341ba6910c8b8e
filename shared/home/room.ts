import { statfsSync } from 'node:fs';
import type { Home } from './paths.ts';

const MIN_FREE_MB = 4;
const WRITE_REFUSED = /^(ENOSPC|EDQUOT|EFBIG|SQLITE_(FULL|IOERR))/;

/** Says so if the home's disk is too full to start anything on it. */
export function lackOfRoom({ root }: Home): string | null {
  const { bavail, bsize, blocks } = statfsSync(root);
  // Some file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= MIN_FREE_MB * 2 ** 20) return null;
  return `the disk of ${root} has less than ${MIN_FREE_MB} MB free. Make room there.`;
}

/** Whether a file or a store refused a write for a reason that passes, such as a full disk or quota. */
export function isWriteRefused(error: unknown): boolean {
  return error instanceof Error && 'code' in error && WRITE_REFUSED.test(String(error.code));
}
