import { and, desc, eq, type SQL, sql } from 'drizzle-orm';
import type { RecentPrompt } from '#shared/contract/boss.ts';
import type { EventDraft, OverdeckEvent } from '#shared/contract/events.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Store } from '#shared/store/open.ts';
import type { Outbox } from '#shared/store/outbox.ts';
import { prepareUpdate } from '#shared/store/prepared-update.ts';
import { HOLDS_PROMPT, type PromptRecord, prompts, type SessionRecord, sessions } from './schema.ts';

const CHANGING = ['lifecycle', 'reason', 'state', 'stateSince', 'run', 'binding', 'activity', 'settings'] as const;

export interface Change {
  record: SessionRecord;
  prompts: PromptRecord[];
  events: EventDraft[];
}

/** The stored sessions and their prompts. Every write carries its events in the same transaction. */
export class Registry {
  readonly #update: (record: SessionRecord) => boolean;

  constructor(
    private readonly store: Store,
    readonly outbox: Outbox,
  ) {
    this.#update = prepareUpdate(store, sessions, CHANGING);
  }

  sessions(): SessionRecord[] {
    return this.store.db.select().from(sessions).orderBy(sessions.createdAt).all();
  }

  save({ record, prompts: changed, events }: Change): void {
    const { db } = this.store;
    this.store.transaction(() => {
      if (!this.#update(record)) db.insert(sessions).values(record).run();
      for (const prompt of changed) {
        db.insert(prompts).values(prompt).onConflictDoUpdate({ target: prompts.id, set: prompt }).run();
      }
      for (const event of events) this.outbox.append(record.id, event);
    });
  }

  remove({ record, events }: Change): void {
    this.store.transaction(() => {
      this.store.db.delete(sessions).where(eq(sessions.id, record.id)).run();
      this.outbox.forget(record.id);
      for (const event of events) this.outbox.append(record.id, event);
    });
  }

  /** Gives a session that has moved here the history that it had. */
  remember(sessionId: string, events: OverdeckEvent[]): void {
    this.store.transaction(() => {
      this.outbox.forget(sessionId);
      for (const event of events) this.outbox.remember(event);
    });
  }

  queuedPrompts(sessionId: string): PromptRecord[] {
    return this.#prompts(sessionId, eq(prompts.status, 'queued'), -1);
  }

  recentPrompts(sessionId: string, limit: number): PromptRecord[] {
    return this.#prompts(sessionId, undefined, limit);
  }

  /** How the newest prompts in the engine's record begin, the newest first. Those typed in the terminal are among them. */
  recordedPrompts(sessionId: string): RecentPrompt[] {
    const newest = this.store.db.all<RecentPrompt>(sql`
      SELECT body ->> '$.data.prompt' AS text, body ->> '$.time' AS at
      FROM events INDEXED BY events_with_prompts
      WHERE subject = ${sessionId} AND ${sql.raw(HOLDS_PROMPT)}
      ORDER BY seq DESC LIMIT ${LIMITS.bossPrompts}`);
    return newest.map(({ text, at }) => ({ text: text.slice(0, LIMITS.bossPromptChars), at }));
  }

  findPrompt(sessionId: string, by: 'id' | 'key', value: string): PromptRecord | undefined {
    return this.#prompts(sessionId, eq(prompts[by], value), 1)[0];
  }

  /** The newest `limit` that match, oldest first. */
  #prompts(sessionId: string, condition: SQL | undefined, limit: number): PromptRecord[] {
    const matching = and(eq(prompts.sessionId, sessionId), condition);
    return this.store.db.select().from(prompts).where(matching).orderBy(desc(prompts.seq)).limit(limit).all().reverse();
  }
}
