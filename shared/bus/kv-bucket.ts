import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import type { KV, KvEntry } from '@nats-io/kv';
import { OverdeckError } from '../contract/errors.ts';
import type { Bucket } from './bucket.ts';

const MAX_TRIES = 10;
const LIST_TIMEOUT_MS = 10_000;
const LOST_RACE: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/** A bucket in NATS KV. A write names the revision that it replaces, so of two that race, one is made again. */
export class KvBucket<Value> implements Bucket<Value> {
  constructor(private readonly kv: KV) {}

  async get(key: string): Promise<Value | undefined> {
    return this.#valueOf(await this.kv.get(key));
  }

  async list(): Promise<Map<string, Value>> {
    const values = new Map<string, Value>();
    if ((await this.kv.status()).values === 0) return values;
    const entries = await this.kv.history();
    let isComplete = false;
    const deadline = setTimeout(() => entries.stop(), LIST_TIMEOUT_MS);
    try {
      for await (const entry of entries) {
        const value = this.#valueOf(entry);
        if (value === undefined) values.delete(entry.key);
        else values.set(entry.key, value);
        isComplete = entry.delta === 0;
      }
    } finally {
      clearTimeout(deadline);
    }
    // The library also ends a listing, as if it were whole, when the server falls silent.
    if (isComplete) return values;
    throw new OverdeckError('UNAVAILABLE', 'NATS broke off a listing. Try again.');
  }

  async stamp(): Promise<number> {
    return (await this.kv.status()).streamInfo.state.last_seq;
  }

  async update(key: string, change: (value: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    for (let tries = 1; ; tries++) {
      const entry = await this.kv.get(key);
      const before = this.#valueOf(entry);
      const after = change(before);
      const expected = { previousSeq: entry?.revision ?? 0 };
      try {
        if (after !== undefined) await this.kv.put(key, JSON.stringify(after), expected);
        else if (before !== undefined) await this.kv.delete(key, expected);
        return before;
      } catch (error) {
        if (tries === MAX_TRIES || !(error instanceof JetStreamApiError && LOST_RACE.includes(error.code))) throw error;
      }
    }
  }

  #valueOf(entry: KvEntry | null): Value | undefined {
    return entry?.operation === 'PUT' ? entry.json<Value>() : undefined;
  }
}
