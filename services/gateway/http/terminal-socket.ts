import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import { z } from 'zod';
import { Channel } from '#shared/bus/channel.ts';
import type { Caller } from '#shared/contract/access.ts';
import { OverdeckError, toOverdeckError } from '#shared/contract/errors.ts';
import { TERMINAL_CLOSE } from '#shared/contract/terminal.ts';
import type { Routing } from '../routing.ts';

const OPEN_TIMEOUT_MS = 10_000;
const PING_MS = 15_000;
const MAX_CLOSE_REASON_BYTES = 123;
/** Only a client that acknowledges frames without reading them gets here. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;

const querySchema = z.object({ session: z.string().min(1), watch: z.string().optional() });

/** Passes frames between a WebSocket and the session's machine, unread. That machine decides what the caller may do. */
export async function relayTerminal(
  socket: WebSocket,
  request: { query: unknown; caller: Caller; routing: Routing },
): Promise<void> {
  const { caller, routing } = request;
  const { machines } = routing;
  let close = (reason: OverdeckError): void => closeSocket(socket, reason);
  try {
    const query = querySchema.safeParse(request.query).data;
    if (!query) throw new OverdeckError('INVALID', 'name one session, as /terminal?session=NAME.');
    // What is typed meanwhile waits in the socket, since nobody listens at the other end yet.
    socket.pause();
    const id = randomUUID();
    const { machine, input } = await routing.route({
      session: query.session,
      watch: query.watch !== undefined,
      channel: id,
    });
    if (socket.readyState !== socket.OPEN) return;
    const channel = new Channel(
      machines.bus,
      { machine: machine.id, id, end: 'caller' },
      {
        onData: (frame) => (socket.bufferedAmount > MAX_UNSENT_BYTES ? socket.terminate() : socket.send(frame)),
        onClose: (reason) => closeSocket(socket, reason),
      },
    );
    close = (reason) => channel.close(reason);
    socket.on('close', () => close(new OverdeckError('UNAVAILABLE', 'the viewer left.')));
    dropWhenSilent(socket);
    socket.on('message', (frame: Buffer) => channel.send(frame));
    const open = { service: 'sessions', caller, timeoutMs: OPEN_TIMEOUT_MS, path: 'openTerminal', input };
    await machines.call(machine, { ...open, type: 'mutation' });
  } catch (error) {
    close(toOverdeckError(error));
  } finally {
    socket.resume();
  }
}

function closeSocket(socket: WebSocket, { code, message }: OverdeckError): void {
  const isRefusal = code === 'INVALID' || code === 'FORBIDDEN' || code === 'NOT_FOUND' || code === 'TOO_LARGE';
  const reason = Buffer.alloc(MAX_CLOSE_REASON_BYTES);
  socket.close(isRefusal ? TERMINAL_CLOSE.refused : TERMINAL_CLOSE.ended, reason.subarray(0, reason.write(message)));
}

/** A phone that has gone to sleep says no goodbye, and would hold its place among the viewers. */
function dropWhenSilent(socket: WebSocket): void {
  let answered = true;
  const pinging = setInterval(() => {
    if (answered) socket.ping();
    else socket.terminate();
    answered = false;
  }, PING_MS);
  socket.on('pong', () => {
    answered = true;
  });
  socket.on('close', () => clearInterval(pinging));
}
