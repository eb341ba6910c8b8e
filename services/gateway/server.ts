import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import websocket from '@fastify/websocket';
import type { AnyTRPCRouter } from '@trpc/server';
import { fastifyTRPCPlugin } from '@trpc/server/adapters/fastify';
import { TRPC_ERROR_CODES_BY_KEY } from '@trpc/server/rpc';
import { type FastifyInstance, type FastifyRequest, fastify } from 'fastify';
import { type CallContext, explain } from '#shared/bus/procedures.ts';
import type { Caller } from '#shared/contract/access.ts';
import { ERROR_CODES, toOverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Logger } from '#shared/home/log.ts';
import { admit } from './guard.ts';
import type { Tokens } from './tokens.ts';

const MAX_UNSENT_BYTES = 1024 * 1024;
const MAX_CONNECTIONS = 1024;

export interface ServerOptions {
  router: AnyTRPCRouter;
  tokens: Tokens;
  hostNames: string[];
  log: Logger;
}

/** The HTTP and WebSocket server. The guard runs before routing and before any upgrade, so no route can forget it. */
export async function createServer({ router, tokens, hostNames, log }: ServerOptions): Promise<FastifyInstance> {
  const app = fastify({
    bodyLimit: LIMITS.requestBytes,
    requestTimeout: 30_000,
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 2000 },
  });
  app.server.maxConnections = MAX_CONNECTIONS;
  await app.register(websocket, {
    options: { maxPayload: LIMITS.requestBytes },
    // A client that has stopped reading would never finish a polite close.
    preClose() {
      for (const client of app.websocketServer.clients) client.terminate();
    },
  });

  const callers = new WeakMap<IncomingMessage, Caller>();
  const tokenNames = new Map<Socket, string>();
  tokens.onRevoked = (revoked) => {
    for (const [socket, name] of tokenNames) if (name === revoked) socket.destroy();
  };

  app.addHook('onRequest', async ({ raw, headers }, reply) => {
    try {
      const caller = admit(headers, { hostNames, identify: (token) => tokens.identify(token) });
      callers.set(raw, caller);
      if (!tokenNames.has(raw.socket)) raw.socket.once('close', () => tokenNames.delete(raw.socket));
      tokenNames.set(raw.socket, caller.name);
    } catch (thrown) {
      // In tRPC's shape, so that a tRPC client shows the message.
      const { code: errorCode, message } = toOverdeckError(thrown);
      const code = ERROR_CODES[errorCode].trpc;
      const httpStatus = errorCode === 'UNAUTHORIZED' ? 401 : 403;
      return reply
        .code(httpStatus)
        .send({ error: { message, code: TRPC_ERROR_CODES_BY_KEY[code], data: { code, httpStatus, errorCode } } });
    }
  });

  await app.register(fastifyTRPCPlugin, {
    prefix: '/trpc',
    useWSS: true,
    trpcOptions: {
      router,
      keepAlive: { enabled: true, pingMs: 20_000, pongWaitMs: 20_000 },
      createContext({ req }: { req: FastifyRequest | IncomingMessage }): CallContext {
        const raw = 'raw' in req ? req.raw : req;
        const caller = callers.get(raw);
        if (!caller) throw new Error('a request got past the guard');
        return { caller, isCongested: () => raw.socket.writableLength > MAX_UNSENT_BYTES };
      },
      onError({ error, path }: { error: Error; path?: string }) {
        if (explain(error).code === 'INTERNAL') log.error({ err: error, path }, 'a call failed');
      },
    },
  });
  return app;
}
