import { LIMITS } from '#shared/contract/limits.ts';
import { providerKey, withoutKey } from '#shared/provider/address.ts';
import { ProviderClient } from '#shared/provider/client.ts';

/** Short enough that a command can wait for a listing, and still make its own call within the gateway's deadline. */
const REPLY_MS = 15_000;

/** The way to a provider under one key. */
export class Line {
  readonly client: ProviderClient;
  readonly key: string;

  /** Throws if the address or the key cannot be used. */
  constructor({ url, key }: { url: string; key: string }) {
    this.key = providerKey(key);
    this.client = new ProviderClient({
      url,
      key,
      limits: { replyMs: REPLY_MS, streamBytes: LIMITS.providerTurnBytes },
    });
  }

  /** All that a provider says passes through this before it is cut or shown. A tool's input is shown as JSON, with its escapes. */
  readonly hideKey = (text: string): string => {
    const escaped = JSON.stringify(this.key).slice(1, -1);
    return withoutKey(escaped === this.key ? text : withoutKey(text, escaped), this.key);
  };
}
