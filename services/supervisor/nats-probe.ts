import { connect } from 'node:net';
import { SERVICE_USER, STREAM_NAME } from '#shared/contract/subjects.ts';
import type { Identity } from '#shared/home/config.ts';

const TIMEOUT_MS = 5000;

/**
 * Whether JetStream answers a question about the event stream. After one failed write, nats-server 2.9.10 deadlocks
 * without a word, and other versions turn JetStream off. This is written by hand to spare the supervisor a client's memory.
 */
export function streamAnswers({ bus }: Identity): Promise<boolean> {
  const login = { user: SERVICE_USER, pass: bus.servicePassword, verbose: false };
  const inbox = 'od.inbox.supervisor';
  const socket = connect({ host: '127.0.0.1', port: bus.port, signal: AbortSignal.timeout(TIMEOUT_MS) });
  socket.write(
    `CONNECT ${JSON.stringify(login)}\r\nSUB ${inbox} 1\r\nPUB $JS.API.STREAM.INFO.${STREAM_NAME} ${inbox} 0\r\n\r\n`,
  );
  return new Promise<boolean>((resolve) => {
    let heard = '';
    socket.on('data', (chunk) => {
      heard += chunk;
      const reply = /^MSG .*\r\n(.*)\r\n/m.exec(heard)?.[1];
      // A stream that is not there yet is a 404, and no fault of the server's.
      if (reply !== undefined) resolve(!reply.includes('"code":503'));
    });
    socket.on('error', () => {}).on('close', () => resolve(false));
  }).finally(() => socket.destroy());
}
