import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { endToEnd } from '#shared/subrouter/http.ts';
import type { Account } from '../accounts/accounts.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** Claude Code waits this long for a reply that is not streamed. */
const SILENCE_MS = 600_000;

/** Credentials, the choice of whom to bill, and what describes the way here. All else passes, unknown headers too. */
const NOT_FORWARDED =
  /^(authorization|x-api-key|cookie|host|origin|forwarded|x-forwarded-.*|x-real-ip|x-subrouter-.*|chatgpt-account-id|openai-(organization|project))$/;

export const NOT_RETURNED =
  /^(set-cookie|alt-svc|anthropic-(organization|workspace)-id|chatgpt-account-id|openai-(organization|project))$/;

/** Shorter than any provider keeps an idle connection, so that none is used as it closes. */
const AGENT_OPTIONS = { keepAlive: true, timeout: 30_000 };
const TRANSPORTS = {
  'http:': { request: http.request, agent: new http.Agent(AGENT_OPTIONS), connected: 'connect' },
  'https:': { request: https.request, agent: new https.Agent(AGENT_OPTIONS), connected: 'secureConnect' },
};

interface Address extends Pick<RequestOptions, 'hostname' | 'port'> {
  protocol: keyof typeof TRANSPORTS;
  basePath: string;
}

/** A change to an account makes a new object of it, so no entry goes stale. */
const ADDRESSES = new WeakMap<Account, Address>();

export interface Outgoing {
  request: IncomingMessage;
  /** Below the upstream, without the query. */
  path: string;
  body: Buffer[];
  bodyBytes: number;
}

/** One request to a provider. It follows no redirect, and is never sent twice. */
export class UpstreamCall {
  /** False while it is certain that the provider has seen nothing of it. */
  mayHaveArrived = false;
  readonly answer: Promise<IncomingMessage>;
  readonly #call: ClientRequest;

  constructor(account: Account, { request, path, body, bodyBytes }: Outgoing) {
    const { provider, credential } = account;
    const { protocol, hostname, port, basePath } = addressOf(account);
    const { request: send, agent, connected } = TRANSPORTS[protocol];
    const headers = endToEnd(request.headers, NOT_FORWARDED);
    if (provider === 'claude') headers['x-api-key'] = credential?.token;
    else headers.authorization = `Bearer ${credential?.token}`;
    // Usage cannot be read from a compressed answer.
    headers['accept-encoding'] = 'identity';
    if (request.method === 'POST' || bodyBytes > 0) headers['content-length'] = String(bodyBytes);

    const query = /\?.*/s.exec(request.url ?? '')?.[0] ?? '';
    const { method } = request;
    const call = send({
      hostname,
      port,
      path: basePath + path + query,
      method,
      headers,
      agent,
      timeout: CONNECT_TIMEOUT_MS,
    });
    this.#call = call;
    this.answer = new Promise((resolve, reject) => call.on('response', resolve).on('error', reject));
    call.on('timeout', () => call.destroy(new Error(this.mayHaveArrived ? 'it went silent' : 'it did not connect')));
    call.on('socket', (socket) => {
      const onConnected = (): void => {
        this.mayHaveArrived = true;
        socket.setTimeout(SILENCE_MS);
      };
      if (call.reusedSocket) onConnected();
      else socket.once(connected, onConnected);
    });
    for (const chunk of body) call.write(chunk);
    call.end();
  }

  cancel(): void {
    this.#call.destroy();
  }
}

function addressOf(account: Account): Address {
  const known = ADDRESSES.get(account);
  if (known) return known;
  const url = new URL(account.upstream);
  const { hostname, port } = urlToHttpOptions(url);
  const address = {
    protocol: url.protocol as Address['protocol'],
    hostname,
    port,
    basePath: url.pathname.replace(/\/$/, ''),
  };
  ADDRESSES.set(account, address);
  return address;
}
