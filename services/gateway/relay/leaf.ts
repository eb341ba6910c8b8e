// The leaf link of a paired machine is a stream of its sealed link, with a Unix socket at either end.
import { rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { messageOf } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Link } from '#shared/e2ee/link.ts';
import type { Stream } from '#shared/e2ee/stream.ts';
import { ensurePrivateFolder } from '#shared/home/files.ts';
import type { Logger } from '#shared/home/log.ts';
import type { Purpose } from '#shared/relay/dialogue.ts';

const PAUSE_ABOVE_BYTES = 256 * 1024;

/** On the hub: the fleet service finds the machine behind `socketPath` for as long as its link lasts. Returns a way to stop. */
export function offerLeaf(link: Link, socketPath: string, log: Logger): () => void {
  const server = createServer((socket) => {
    try {
      splice(socket, link.open({ for: 'leaf' } satisfies Purpose));
    } catch {
      socket.destroy();
    }
  });
  ensurePrivateFolder(dirname(socketPath));
  rmSync(socketPath, { force: true });
  server.on('error', (error) => log.error(`cannot listen on ${socketPath}: ${messageOf(error)}`)).listen(socketPath);
  return () => void server.close();
}

/** On the machine: `socketPath` is where a hub that came by SSH would knock too. */
export function acceptLeaf(stream: Stream, socketPath: string): void {
  splice(connect(socketPath), stream);
}

function splice(socket: Socket, stream: Stream): void {
  socket.on('data', (bytes: Buffer) => {
    stream.send(bytes);
    if (stream.unsentBytes > PAUSE_ABOVE_BYTES) socket.pause();
  });
  stream.onDrained = () => socket.resume();
  stream.listen((bytes) => (socket.writableLength > LIMITS.replyBytes ? socket.destroy() : socket.write(bytes)));
  socket.on('error', () => {}).on('close', () => stream.close());
  stream.onClose(() => socket.destroy());
}
