import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';

const TLS_HANDSHAKE_BYTE = 0x16;
const GREETING_TIMEOUT_MS = 10_000;
const USE_HTTPS =
  'HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nThis port speaks HTTPS. Change http:// to https://.\n';

/**
 * Makes an HTTP server speak TLS. Plain HTTP stays open on the same port to this machine alone, whose `odctl`
 * calls an address that the certificate does not name.
 */
export function requireTlsFromOthers(server: Server, secureContext: SecureContext): void {
  const httpListeners = server.listeners('connection');
  const speakHttp = (socket: Socket): void => {
    for (const listener of httpListeners) listener.call(server, socket);
  };
  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    const deadline = setTimeout(() => socket.destroy(), GREETING_TIMEOUT_MS).unref();
    socket.on('error', () => socket.destroy());
    socket.once('data', (greeting: Buffer) => {
      socket.pause().unshift(greeting);
      if (greeting[0] === TLS_HANDSHAKE_BYTE) {
        const secure = new TLSSocket(socket, { isServer: true, secureContext });
        secure.on('error', () => secure.destroy());
        secure.once('secure', () => clearTimeout(deadline));
        speakHttp(secure);
      } else if (socket.remoteAddress === socket.localAddress) {
        clearTimeout(deadline);
        speakHttp(socket);
        socket.resume();
      } else {
        socket.resume().end(USE_HTTPS);
      }
    });
  });
}
