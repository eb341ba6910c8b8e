import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ProviderEndpoint } from '#shared/subrouter/endpoints.ts';
import { relay } from '#shared/subrouter/http.ts';
import { Refusal } from '#shared/subrouter/refusals.ts';
import type { Account } from '../accounts/accounts.ts';
import type { GrantRecord } from '../store/schema.ts';
import type { Served } from '../store/usage.ts';
import { Meter } from './meter.ts';
import { NOT_RETURNED, type Outgoing, UpstreamCall } from './upstream.ts';

/** One request with a known grant. However it ends, `onEnd` hears of it exactly once. */
export class Exchange {
  readonly request: IncomingMessage;
  #upstream: { account: string; call: UpstreamCall; meter: Meter } | null = null;
  #status: number | null = null;
  #hasEnded = false;

  constructor(
    private readonly response: ServerResponse,
    readonly grant: GrantRecord,
    readonly endpoint: ProviderEndpoint,
    private readonly onEnd: (served: Served) => void,
  ) {
    this.request = response.req;
    response.on('close', () => this.cut('the connection closed'));
  }

  get mayHaveBeenCharged(): boolean {
    return this.#upstream?.call.mayHaveArrived ?? false;
  }

  send(account: Account, outgoing: Outgoing): Promise<IncomingMessage> {
    if (this.#hasEnded) throw new Refusal('unreachable', 'the request has ended.');
    const call = new UpstreamCall(account, outgoing);
    this.#upstream = { account: account.name, call, meter: new Meter(this.endpoint.provider, outgoing.bodyBytes) };
    return call.answer;
  }

  /** Drops an answer that the client is not to see, and that cost nothing. */
  discard(): void {
    this.#upstream?.call.cancel();
    this.#upstream = null;
  }

  relay(answer: IncomingMessage): void {
    const status = answer.statusCode ?? 502;
    if (status >= 300 && status < 400 && status !== 304) {
      this.discard();
      throw new Refusal('unreachable', `the provider answered with a redirect (${status}), which is not followed.`);
    }
    if (this.#hasEnded) return;
    this.#status = status;
    relay(answer, this.response, NOT_RETURNED);
    const meter = this.endpoint.isMetered && status < 300 ? this.#upstream?.meter : undefined;
    if (meter) answer.on('data', (chunk: Buffer) => meter.push(chunk));
    answer.on('end', () => this.#end('relayed'));
  }

  /** Once the answer has begun, all that can be done is to break it off. */
  refuse(refusal: Refusal): void {
    if (this.response.headersSent) this.cut(refusal.message);
    if (this.#hasEnded) return;
    const status = refusal.send(this.response);
    this.#end('refused', { reason: refusal.kind, status });
  }

  cut(reason: string): void {
    if (this.#hasEnded) return;
    this.response.destroy();
    this.#end('cut', { reason });
  }

  #end(outcome: Served['outcome'], more: Partial<Served> = {}): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const { account, call, meter } = this.#upstream ?? {};
    if (outcome !== 'relayed') call?.cancel();
    const wasCharged = this.endpoint.isMetered && this.mayHaveBeenCharged && (this.#status ?? 200) < 300;
    const reading = wasCharged ? meter?.finish() : undefined;
    this.onEnd({ path: this.endpoint.path, status: this.#status, outcome, account, reading, ...more });
  }
}
