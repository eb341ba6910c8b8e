import type { ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startStandIn } from '#tests/rig/provider.ts';

type Params = Record<string, unknown>;
type Handler = (response: ServerResponse, params: Params) => unknown;

export function reply(response: ServerResponse, body: { result: object } | { error: object }): void {
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', ...body }));
}

/** Writes events, and leaves the stream open. */
export function stream(response: ServerResponse, ...events: object[]): void {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
}

/** A provider for one test, which behaves until the test replaces one of its `methods`. */
export async function unrulyProvider(agents: { id: string; name: string }[]) {
  const calls: { method: string; params: Params }[] = [];
  const methods: Record<string, Handler> = {
    'agent.list': (response) => reply(response, { result: { agents } }),
    'agent.history': (response) => reply(response, { result: { events: [] } }),
    'agent.send': (response) => stream(response, { text: 'Done.' }, { kind: 'turn_completed' }),
    'turn.cancel': (response) => reply(response, { result: { cancelled: true } }),
  };
  const server = await startStandIn(async (request, response) => {
    const { method, params } = (await json(request)) as (typeof calls)[number];
    calls.push({ method, params });
    methods[method]?.(response, params);
  });
  onTestFinished(() => server.close());
  const called = (method: string): Params[] => calls.flatMap((call) => (call.method === method ? call.params : []));
  return { ...server, methods, called };
}
