import { once } from 'node:events';
import { connect, createServer, type ListenOptions, type NetConnectOpts, type Server } from 'node:net';
import { pipeline } from 'node:stream';

/** Joins each connection made to `from` with a new one to `to`. */
export async function bridge(from: ListenOptions, to: NetConnectOpts): Promise<Server> {
  const server = createServer({ noDelay: true }, (socket) => {
    // An error ends both connections, which is all there is to do about it.
    pipeline(socket, connect({ ...to, noDelay: true }), socket, () => {});
  });
  await once(server.listen(from), 'listening');
  return server;
}
