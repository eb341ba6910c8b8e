import { LineSplitter } from '#shared/agents/lines.ts';
import type { Provider } from '#shared/contract/authority.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Usage } from '#shared/contract/session.ts';

const CHARS_PER_TOKEN = 4;
const MAX_MODEL_CHARS = 128;

export interface Reading {
  model: string;
  usage: Usage;
  /** The provider's final count never came. */
  estimated: boolean;
}

type Counts = Record<string, unknown> & { input_tokens_details?: Record<string, unknown> };

/** A whole reply, or one event of a stream. Any field may be missing or of another type. */
interface Part {
  type?: string;
  model?: unknown;
  usage?: Counts;
  message?: Part;
  response?: Part;
  delta?: unknown;
}

/** Reads the token counts out of an answer as it passes. It keeps no more than one event, or one plain reply. */
export class Meter {
  readonly #lines = new LineSplitter(LIMITS.proxyBodyBytes);
  #plain: Buffer[] | null = null;
  #bytes = 0;
  #model = '';
  #known: Partial<Usage> = {};
  #isFinal = false;
  #relayedChars = 0;

  constructor(
    private readonly provider: Provider,
    private readonly requestBytes: number,
  ) {}

  /** A ChatGPT plan's streams come with no content type, so the first byte tells a stream from a plain reply. */
  push(chunk: Buffer): void {
    if (this.#bytes === 0 && /^\s*\{/.test(chunk.toString('latin1', 0, 16))) this.#plain = [];
    this.#bytes += chunk.length;
    if (!this.#plain) for (const { text } of this.#lines.push(chunk)) this.#readLine(text);
    else if (this.#bytes <= LIMITS.proxyBodyBytes) this.#plain.push(chunk);
  }

  /** What is not known is estimated, and never taken as nothing. */
  finish(): Reading {
    if (!this.#plain) this.#readLine(this.#lines.end().text);
    else if (!this.#read(Buffer.concat(this.#plain).toString())) this.#relayedChars = this.#bytes;
    const estimate = (chars: number): number => Math.max(1, Math.ceil(chars / CHARS_PER_TOKEN));
    const { input = estimate(this.requestBytes), cacheRead = 0, cacheWrite = 0, output = 0 } = this.#known;
    const estimated = !this.#isFinal;
    const usage = { input, cacheRead, cacheWrite, output };
    if (estimated) usage.output = Math.max(output, estimate(this.#relayedChars));
    return { model: this.#model || 'unknown', usage, estimated };
  }

  #readLine(line: string | null): void {
    if (line?.startsWith('data:')) this.#read(line.slice('data:'.length));
  }

  #read(json: string): boolean {
    let event: Part | null;
    try {
      event = JSON.parse(json);
    } catch {
      return false;
    }
    const { model, usage } = event?.message ?? event?.response ?? event ?? {};
    if (typeof model === 'string') this.#model = model.slice(0, MAX_MODEL_CHARS);
    this.#relayedChars += charsOf(event?.delta);
    if (!usage) return true;
    // Anthropic's figures are running totals: a later one replaces an earlier.
    const counts = this.provider === 'claude' ? anthropicCounts(usage) : openaiCounts(usage);
    for (const [name, value] of Object.entries(counts))
      if (value !== undefined) this.#known[name as keyof Usage] = value;
    this.#isFinal ||= event?.type !== 'message_start' && counts.output !== undefined;
    return true;
  }
}

function anthropicCounts(usage: Counts): Partial<Usage> {
  return {
    input: count(usage.input_tokens),
    cacheRead: count(usage.cache_read_input_tokens),
    cacheWrite: count(usage.cache_creation_input_tokens),
    output: count(usage.output_tokens),
  };
}

/** OpenAI's input includes what was read from the cache and written to it. */
function openaiCounts({ input_tokens, output_tokens, input_tokens_details: details }: Counts): Partial<Usage> {
  const [all, cacheRead = 0, cacheWrite = 0] = [input_tokens, details?.cached_tokens, details?.cache_write_tokens].map(
    count,
  );
  const input = all && Math.max(0, all - cacheRead - cacheWrite);
  return { input, cacheRead, cacheWrite, output: count(output_tokens) };
}

function count(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : undefined;
}

function charsOf(delta: unknown): number {
  const { text, thinking, partial_json } = (delta ?? {}) as Record<string, unknown>;
  const said = text ?? thinking ?? partial_json ?? delta;
  return typeof said === 'string' ? said.length : 0;
}
