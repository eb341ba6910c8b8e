import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { keyOf } from './server.ts';

export interface Received {
  url: string;
  headers: IncomingHttpHeaders;
  key: string;
  body: Buffer;
  response: ServerResponse;
}

export function sse(type: string, data: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
}

/** A provider whose every byte a test decides. Unless told otherwise, it gives a plain reply that used 10 and 5 tokens. */
export class Upstream {
  readonly received: Received[] = [];
  /** These get 401. */
  readonly deadKeys = new Set<string>();
  answer = ({ response }: Received): unknown =>
    response.end(JSON.stringify({ model: 'm', usage: { input_tokens: 10, output_tokens: 5 } }));

  readonly #server = createServer(async (request, response) => {
    const { url = '', headers } = request;
    const received = { url, headers, key: keyOf(request), body: await buffer(request), response };
    this.received.push(received);
    if (this.deadKeys.has(received.key)) response.writeHead(401).end(`{"error":"${received.key} is not valid"}`);
    else this.answer(received);
  });

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  get keys(): string[] {
    return this.received.map(({ key }) => key);
  }

  async listen(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}
