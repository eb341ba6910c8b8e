import { once } from 'node:events';
import { createServer } from 'node:net';
import { AUTHORITY_PORT } from '#shared/contract/authority.ts';

/** Test files share a network. Left free, this port would pass from a deck that is restarting to another file's deck. */
export default async function holdAuthorityPort(): Promise<() => void> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(AUTHORITY_PORT, '127.0.0.1'), 'listening');
  return () => void server.close();
}
