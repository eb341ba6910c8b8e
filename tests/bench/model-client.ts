import { Agent, request } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { answersSaying, MANNER_HEADER, type Manner, requestBody } from './provider-answers.ts';

const SILENCE_MS = 60_000;
const BODIES = { plain: requestBody('plain'), streamed: requestBody('streamed'), held: requestBody('held') };

/** The mock provider, or a way to it. */
export interface Target {
  baseUrl: string;
  headers: Record<string, string>;
}

export interface Timing {
  /** To the first byte of the body. */
  firstByteMs: number;
  lastByteMs: number;
}

/** Sends requests over kept connections, and rejects any answer but the mock's. */
export class ModelClient {
  answered = 0;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #expected: ReturnType<typeof answersSaying>;

  constructor(
    private readonly target: Target,
    text: string,
  ) {
    this.#expected = answersSaying(text);
  }

  async ask(manner: Manner, onFirstByte?: () => void): Promise<Timing> {
    const { body, ...timing } = await this.#send(manner, onFirstByte);
    const { plain, firstEvent, laterEvents } = this.#expected;
    // Portkey writes a plain reply anew.
    const isRight =
      manner === 'plain' ? isDeepStrictEqual(JSON.parse(body), JSON.parse(plain)) : body === firstEvent + laterEvents;
    if (!isRight) throw new Error(`${this.target.baseUrl} did not give the mock's answer: ${body}`);
    this.answered += 1;
    return timing;
  }

  close(): void {
    this.#agent.destroy();
  }

  #send(manner: Manner, onFirstByte?: () => void): Promise<Timing & { body: string }> {
    const { baseUrl } = this.target;
    const headers = { ...this.target.headers, 'content-type': 'application/json', [MANNER_HEADER]: manner };
    const options = { method: 'POST', headers, agent: this.#agent, timeout: SILENCE_MS };
    return new Promise((resolve, reject) => {
      const call = request(`${baseUrl}/v1/messages`, options).on('error', reject);
      call.on('timeout', () => call.destroy(new Error(`${baseUrl} went silent`)));
      call.on('response', (answer) => {
        const chunks: Buffer[] = [];
        let firstByteMs = Number.NaN;
        answer.once('data', () => {
          firstByteMs = performance.now() - startedAt;
          onFirstByte?.();
        });
        answer.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
        answer.on('end', () => {
          const lastByteMs = performance.now() - startedAt;
          const body = Buffer.concat(chunks).toString();
          if (answer.statusCode === 200) resolve({ firstByteMs, lastByteMs, body });
          else reject(new Error(`${baseUrl} answered ${answer.statusCode}: ${body}`));
        });
      });
      const startedAt = performance.now();
      call.end(BODIES[manner]);
    });
  }
}
