import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { HTTPLinkOptions } from '@trpc/client';
import type { AnyTRPCRootTypes } from '@trpc/server';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS, LONG_CALL_MS } from '#shared/contract/limits.ts';

/** Longer than the gateway's own deadline, so that its better message arrives first. */
function timeoutFor({ pathname }: URL): number {
  return /\/(wip\.\w+|sessions\.move|seats\.sweep)$/.test(pathname) ? LONG_CALL_MS + 5000 : 60_000;
}

type Fetch = NonNullable<HTTPLinkOptions<AnyTRPCRootTypes>['fetch']>;

/** The little of `fetch` that tRPC uses. Node takes longer to load the real one than `odctl session ls` takes without it. */
export const lightFetch: Fetch = async (input, init = {}) => {
  const url = new URL(String(input));
  const timeoutMs = timeoutFor(url);
  const body = init.body as string | undefined;
  if (body && Buffer.byteLength(body) > LIMITS.requestBytes) {
    throw new OverdeckError(
      'TOO_LARGE',
      `the request has ${Buffer.byteLength(body)} bytes; the limit is ${LIMITS.requestBytes}.`,
    );
  }
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = {
        method: init.method,
        headers: init.headers as Record<string, string>,
        signal: init.signal ?? undefined,
      };
      const call = request(url, { ...options, agent: false, timeout: timeoutMs }, resolve).on('error', reject);
      call.on('timeout', () =>
        call.destroy(new OverdeckError('TIMEOUT', `${url.origin} did not answer in ${timeoutMs / 1000} s.`)),
      );
      call.end(body);
    });
    const answer: unknown = JSON.parse(await text(response));
    return { ok: response.statusCode === 200, json: async () => answer };
  } catch (error) {
    if (error instanceof OverdeckError) throw error;
    const problem = error instanceof SyntaxError ? 'something else answers there' : messageOf(error);
    throw new OverdeckError(
      'UNAVAILABLE',
      `cannot reach Overdeck at ${url.origin}: ${problem}. Check that it is running, with \`odctl status\`.`,
      { cause: error },
    );
  }
};
