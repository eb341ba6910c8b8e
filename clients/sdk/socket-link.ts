import { createWSClient, type TRPCLink, wsLink } from '@trpc/client';
import { WebSocket } from 'ws';
import type { GatewayRouter } from '#services/gateway/router.ts';

export function socketLink(endpoint: string, headers: Record<string, string>): TRPCLink<GatewayRouter> {
  class AuthenticatedSocket extends WebSocket {
    constructor(url: string) {
      super(url, { headers, handshakeTimeout: 10_000 });
    }
  }
  return wsLink({
    client: createWSClient({
      url: endpoint.replace(/^http/, 'ws'),
      WebSocket: AuthenticatedSocket as unknown as typeof globalThis.WebSocket,
      lazy: { enabled: true, closeMs: 0 },
      keepAlive: { enabled: true, intervalMs: 10_000, pongTimeoutMs: 10_000 },
      retryDelayMs: (attempt) => Math.min(100 * 2 ** attempt, 2000),
    }),
  });
}
