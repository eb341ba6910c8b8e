import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { hasErrno, messageOf } from '../contract/errors.ts';

/** Binds the port for a moment and returns it. Rejects as `listen` does; port 0 asks the system for one. */
export async function probePort(port: number, host: string): Promise<number> {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  const bound = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return bound;
}

export function freePort(): Promise<number> {
  return probePort(0, '127.0.0.1');
}

/** Why a server could not listen, in a user's words. */
export function listenProblem(error: unknown): string {
  if (hasErrno(error, 'EADDRNOTAVAIL')) return 'this machine has no such address';
  return hasErrno(error, 'EADDRINUSE') ? 'the port is in use' : messageOf(error);
}
