import { createHash } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '#tests/rig/paths.ts';

/** Outside the checkout, where Node cannot find a package that an install lacks. */
export const INSTALLS = join(tmpdir(), `odctl-installs-${createHash('sha256').update(ROOT).digest('hex').slice(0, 8)}`);
