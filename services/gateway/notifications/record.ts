import { and, desc, eq, lt } from 'drizzle-orm';
import type { Notice, Outcome } from '#shared/contract/notifications.ts';
import type { Store } from '#shared/store/open.ts';
import { type Clock, now } from '#shared/time/clock.ts';
import { notifications } from '../schema.ts';

export const KEPT_MS = 7 * 86_400_000;

export type NotificationRow = typeof notifications.$inferSelect;

/** What was sent where. A row is written before its attempt, so that no crash leads to a second one. */
export class NotificationRecord {
  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    const interrupted = { status: 'failed', reason: 'Overdeck stopped while sending it' } as const;
    store.db.update(notifications).set(interrupted).where(eq(notifications.status, 'sending')).run();
  }

  /** Records the attempt, makes it, and records its outcome. */
  async attempt(
    { session, need, title }: Notice,
    mark: string,
    channel: string,
    send: () => Promise<Outcome>,
  ): Promise<void> {
    const { db } = this.store;
    db.delete(notifications)
      .where(lt(notifications.createdAt, new Date(this.clock.nowMs() - KEPT_MS).toISOString()))
      .run();
    const row = { sessionId: session.id, mark, channel, need, title, createdAt: now(this.clock) };
    const { id } = db
      .insert(notifications)
      .values({ ...row, status: 'sending' })
      .returning()
      .get();
    db.update(notifications)
      .set(await send())
      .where(eq(notifications.id, id))
      .run();
  }

  has(sessionId: string, mark: string): boolean {
    const same = and(eq(notifications.sessionId, sessionId), eq(notifications.mark, mark));
    return this.store.db.select({ id: notifications.id }).from(notifications).where(same).get() !== undefined;
  }

  newest(limit: number): NotificationRow[] {
    return this.store.db.select().from(notifications).orderBy(desc(notifications.id)).limit(limit).all();
  }
}
