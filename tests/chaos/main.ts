// `npm run chaos`: runs soak.ts in mount and process namespaces of its own, so that no mount or process outlives it.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { requireProgram } from '#shared/exec/prerequisites.ts';

const namespaces = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
// As process 1, the shell reaps orphans while it waits.
const init = ['sh', '-c', '"$@"; exit $?', 'init'];
const soak = [process.execPath, '--import', 'tsx', join(import.meta.dirname, 'soak.ts'), ...process.argv.slice(2)];

const scratch = mkdtempSync(join(tmpdir(), 'odctl-'));
process.on('SIGINT', () => {});
const { status } = spawnSync(requireProgram('unshare'), [...namespaces, ...init, ...soak], {
  stdio: 'inherit',
  env: { ...process.env, CHAOS_SCRATCH: scratch },
});
rmSync(scratch, { recursive: true, force: true, maxRetries: 10 });
process.exit(status ?? 1);
