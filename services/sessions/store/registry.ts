import { eq, getTableColumns } from 'drizzle-orm';
import type { EventDraft, OverdeckEvent } from '#shared/contract/events.ts';
import type { Store } from '#shared/store/open.ts';
import type { Outbox } from '#shared/store/outbox.ts';
import { prepareUpdate } from '#shared/store/prepared-update.ts';
import { type PromptRecord, StoredPrompts } from '#shared/store/prompts.ts';
import { type SessionRecord, sessions } from './schema.ts';

const FIXED = ['id', 'engine', 'createdAt'];
/** Derived from the table, so that a new column is stored without being listed here. */
const CHANGING = Object.keys(getTableColumns(sessions)).filter(
  (name) => !FIXED.includes(name),
) as (keyof SessionRecord)[];

export interface Change {
  record: SessionRecord;
  prompts: PromptRecord[];
  events: EventDraft[];
}

/** The stored sessions and their prompts. Every write carries its events in the same transaction. */
export class Registry extends StoredPrompts {
  readonly #update: (record: SessionRecord) => boolean;

  constructor(
    store: Store,
    readonly outbox: Outbox,
  ) {
    super(store);
    this.#update = prepareUpdate(store, sessions, CHANGING);
  }

  sessions(): SessionRecord[] {
    return this.store.db.select().from(sessions).orderBy(sessions.createdAt).all();
  }

  save({ record, prompts: changed, events }: Change): void {
    const { db } = this.store;
    this.store.transaction(() => {
      if (!this.#update(record)) db.insert(sessions).values(record).run();
      this.savePrompts(changed);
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
}
