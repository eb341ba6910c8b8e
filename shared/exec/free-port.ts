import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';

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
