import { createHash } from 'node:crypto';
import { homedir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';

/** macOS allows a Unix socket 104 bytes of path, and Linux 108. */
const MAX_SOCKET_PATH_BYTES = 100;

/** Where everything lives in one Overdeck home. */
export interface Home {
  root: string;
  config: string;
  identity: string;
  token: string;
  bin: string;
  data: string;
  nats: string;
  log: string;
  run: string;
  sessions: string;
  gatewayAddress: string;
  supervisorStatus: string;
  tmuxSocket: string;
}

export function resolveHome(folder: string = process.env.ODCTL_HOME || join(homedir(), '.odctl')): Home {
  const root = resolve(folder);
  const run = join(root, 'run');
  return {
    root,
    config: join(root, 'config.json'),
    identity: join(root, 'identity.json'),
    token: join(root, 'token'),
    bin: join(root, 'bin'),
    data: join(root, 'data'),
    nats: join(root, 'nats'),
    log: join(root, 'overdeck.log'),
    run,
    sessions: join(root, 'sessions'),
    gatewayAddress: join(run, 'gateway-url'),
    supervisorStatus: join(run, 'supervisor.json'),
    tmuxSocket: socketPath(join(run, 'tmux.sock')),
  };
}

function socketPath(preferred: string): string {
  if (Buffer.byteLength(preferred) <= MAX_SOCKET_PATH_BYTES) return preferred;
  const digest = createHash('sha256').update(preferred).digest('hex').slice(0, 16);
  return `/tmp/odctl-${userInfo().uid}/${digest}.sock`;
}
