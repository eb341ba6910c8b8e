// Gets what the tests need, then runs the given command in a network namespace that has only loopback.
import { spawnSync } from 'node:child_process';
import { ensureNatsServer } from '#services/supervisor/nats-binary.ts';
import { ensurePrograms, requireProgram } from '#services/supervisor/prerequisites.ts';
import { messageOf } from '#shared/contract/errors.ts';
import { CACHE_BIN } from './paths.ts';

try {
  if (process.platform !== 'linux') throw new Error('The tests need Linux, to keep the agent CLIs off the network.');
  await ensurePrograms(
    { tmux: 'tmux', git: 'git', curl: 'curl', unshare: 'util-linux', ip: 'iproute2' },
    console.error,
  );
  await ensureNatsServer(CACHE_BIN, console.error);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}

const unshare = requireProgram('unshare');
const namespace = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
if (spawnSync(unshare, [...namespace, 'true'], { stdio: 'inherit' }).status !== 0) {
  console.error('The tests need a network namespace. Allow unprivileged user namespaces, or run them as root.');
  process.exit(1);
}
const command = ['sh', '-c', '"$0" link set lo up && exec "$@"', requireProgram('ip'), ...process.argv.slice(2)];
process.exit(spawnSync(unshare, [...namespace, ...command], { stdio: 'inherit' }).status ?? 1);
