import { createTRPCClient, createWSClient, httpLink, isTRPCClientError, splitLink, wsLink } from '@trpc/client';
import type { GatewayRouter } from '#services/gateway/router.ts';
import { messageOf } from '#shared/contract/errors.ts';
import { LONG_CALL_MS } from '#shared/contract/limits.ts';
import { SOCKET_PROTOCOL, TOKEN_PROTOCOL_PREFIX } from '#shared/contract/terminal.ts';
import { signOut, useAccess } from './sign-in.ts';

/** Longer than the gateway's own deadline, so that its better message arrives first. */
const CALL_TIMEOUT_MS = 60_000;
/** These may take in a whole repository. */
const LONG_CALLS = /^\/trpc\/(wip\.(restore|snapshot)|seats\.sweep)/;
const RESUBSCRIBE_MS = 2000;

/** A WebSocket to a path of the gateway, with this browser's token. */
export class GatewaySocket extends WebSocket {
  constructor(path: string | URL) {
    const url = new URL(path, location.origin.replace(/^http/, 'ws'));
    super(url, [SOCKET_PROTOCOL, `${TOKEN_PROTOCOL_PREFIX}${useAccess.getState().token}`]);
    this.binaryType = 'arraybuffer';
  }
}

export function retryDelayMs(attempt: number): number {
  return Math.min(200 * 2 ** attempt, 3000);
}

const sockets = createWSClient({
  url: '/trpc',
  WebSocket: GatewaySocket,
  lazy: { enabled: true, closeMs: 10_000 },
  keepAlive: { enabled: true, intervalMs: 5000, pongTimeoutMs: 5000 },
  retryDelayMs,
});

useAccess.subscribe(({ token }) => token ?? void sockets.close());

/** Commands go over HTTP, where they fail at once. On the socket they would wait, and might land minutes later. */
export const client = createTRPCClient<GatewayRouter>({
  links: [
    splitLink({
      condition: ({ type }) => type === 'subscription',
      true: wsLink({ client: sockets }),
      false: httpLink({
        url: '/trpc',
        headers: () => ({ authorization: `Bearer ${useAccess.getState().token}` }),
        async fetch(url, options) {
          const timeoutMs = LONG_CALLS.test(String(url)) ? LONG_CALL_MS : CALL_TIMEOUT_MS;
          const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeoutMs) });
          if (response.status === 401) signOut("this browser's token is no longer valid.");
          return response;
        },
      }),
    }),
  ],
});

/** What went wrong, as a sentence. */
export function explain(thrown: unknown): string {
  return isTRPCClientError(thrown) && !thrown.data ? 'Overdeck did not answer. Try again.' : messageOf(thrown);
}

/** tRPC resumes a subscription after a dropped link, but not after an error. This does. Returns a way to stop. */
export function keepSubscribed(subscribe: (onError: () => void) => { unsubscribe(): void }): () => void {
  let retry: number | undefined;
  const open = (): { unsubscribe(): void } =>
    subscribe(() => {
      retry = window.setTimeout(() => {
        subscription = open();
      }, RESUBSCRIBE_MS);
    });
  let subscription = open();
  return () => {
    clearTimeout(retry);
    subscription.unsubscribe();
  };
}
