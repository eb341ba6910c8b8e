import { and, desc, eq, getTableColumns, gt, inArray, max, type SQL, sql } from 'drizzle-orm';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { EventData, EventDraft, EventType } from '#shared/contract/events.ts';
import type { Copy, SnapshotView, Summary } from '#shared/contract/wip.ts';
import type { Store } from '#shared/store/open.ts';
import type { Outbox } from '#shared/store/outbox.ts';
import { snapshotRef } from '../snapshot/format.ts';
import { conversationRef } from '../vault/conversation.ts';
import { isCleared, isDeliberate } from '../vault/retention.ts';
import {
  type ConversationRecord,
  conversations,
  copies,
  leftovers,
  mirrors,
  type SnapshotRecord,
  snapshots,
  type WorktreeKey,
  type WorktreeRecord,
  worktrees,
} from './schema.ts';

type WipType = Extract<EventType, `wip.${string}`>;

/** A snapshot without its summary, which can be long. */
export type SnapshotKey = Omit<SnapshotRecord, 'summary'>;

/** The most skipped files that an event names. */
const SKIPPED_IN_EVENT = 20;

export function newsOf({
  id,
  reason,
  changedFiles,
  unpushedCommits,
  skipped,
}: Summary): Omit<EventData<'wip.snapshot.created'>, 'path' | 'on'> {
  return { snapshotId: id, reason, changedFiles, unpushedCommits, skipped: skipped.slice(0, SKIPPED_IN_EVENT) };
}

const { summary: _, ...KEY_COLUMNS } = getTableColumns(snapshots);

/** What this machine knows of worktrees, and what its vault holds of them. */
export class Catalog {
  constructor(
    readonly store: Store,
    readonly outbox: Outbox,
  ) {}

  /** Call it inside the transaction that stores the change. */
  announce<T extends WipType>(
    type: T,
    worktree: Pick<WorktreeRecord, 'id' | 'machineName' | 'path'>,
    data: Omit<EventData<T>, 'path' | 'on'>,
  ): void {
    const { id, machineName: on, path } = worktree;
    this.outbox.append(id, { type, time: new Date().toISOString(), data: { on, path, ...data } } as EventDraft);
  }

  worktrees(machine?: string): WorktreeRecord[] {
    const chosen = machine === undefined ? undefined : eq(worktrees.machine, machine);
    return this.store.db.select().from(worktrees).where(chosen).orderBy(worktrees.machineName, worktrees.path).all();
  }

  worktree(id: string): WorktreeRecord | undefined {
    return this.store.db.select().from(worktrees).where(eq(worktrees.id, id)).get();
  }

  /** Makes the record if there is none, and changes only what is given. */
  saveWorktree(where: WorktreeKey, changes: Partial<WorktreeRecord> = {}): void {
    const blank = { watched: false, sessions: [], mayCopy: true, checkedAt: new Date().toISOString() };
    const { id, machine, machineName, path } = where;
    this.store.db
      .insert(worktrees)
      .values({ ...blank, id, machine, machineName, path, ...changes })
      .onConflictDoUpdate({ target: worktrees.id, set: { machineName, ...changes } })
      .run();
  }

  snapshot(id: string): SnapshotRecord | undefined {
    return this.store.db.select().from(snapshots).where(eq(snapshots.id, id)).get();
  }

  requireSnapshot(id: string): SnapshotRecord {
    const found = this.snapshot(id.toLowerCase());
    if (found) return found;
    throw new OverdeckError('NOT_FOUND', `there is no snapshot "${id}". See \`odctl wip ls\`.`);
  }

  newest(worktreeId: string): SnapshotRecord | undefined {
    return this.recent({ worktreeId, limit: 1 })[0];
  }

  requireNewest(worktreeId: string): SnapshotRecord {
    const found = this.newest(worktreeId);
    if (found) return found;
    throw new OverdeckError('NOT_FOUND', `the worktree ${worktreeId} has no snapshot.`);
  }

  /** What a new snapshot is compared with. The same path may hold another clone by now, in another repository. */
  previous(worktreeId: string, repository: string): Pick<Summary, 'seq' | 'fingerprint'> | undefined {
    const newest = this.newest(worktreeId);
    return (
      newest && { seq: newest.seq, fingerprint: newest.repository === repository ? newest.summary.fingerprint : '' }
    );
  }

  /** When the unbroken run of snapshots began, none before `afterSeq`, in which one of these counts is above zero. */
  since(
    worktreeId: string,
    counts: ('changedFiles' | 'unpushedCommits' | 'skippedFiles')[],
    afterSeq = 0,
  ): string | undefined {
    const zeros = counts.map((count) => sql`${snapshots.summary} ->> ${count} = 0`);
    const last = this.store.db
      .select({ seq: snapshots.seq })
      .from(snapshots)
      .where(and(eq(snapshots.worktreeId, worktreeId), gt(snapshots.seq, afterSeq), ...zeros))
      .orderBy(desc(snapshots.seq))
      .get();
    return this.keys({ worktreeId, seq: last?.seq ?? afterSeq })[0]?.createdAt;
  }

  /** Newest first. */
  recent({ worktreeId, limit }: { worktreeId?: string; limit: number }): SnapshotRecord[] {
    const query = this.store.db.select().from(snapshots);
    if (worktreeId === undefined) return query.orderBy(desc(snapshots.createdAt)).limit(limit).all();
    return query.where(eq(snapshots.worktreeId, worktreeId)).orderBy(desc(snapshots.seq)).limit(limit).all();
  }

  /** Oldest first. */
  keys(after?: { worktreeId: string; seq: number }): SnapshotKey[] {
    const chosen = after && and(eq(snapshots.worktreeId, after.worktreeId), gt(snapshots.seq, after.seq));
    return this.store.db.select(KEY_COLUMNS).from(snapshots).where(chosen).orderBy(snapshots.seq).all();
  }

  highestSeq(worktreeId: string): number {
    const query = this.store.db.select({ seq: max(snapshots.seq) }).from(snapshots);
    return query.where(eq(snapshots.worktreeId, worktreeId)).get()?.seq ?? 0;
  }

  addSnapshot({
    summary,
    repository,
    commit,
  }: Pick<SnapshotRecord, 'summary' | 'repository' | 'commit'>): SnapshotRecord {
    const { id, worktreeId, seq, reason, createdAt } = summary;
    const before = this.newest(worktreeId);
    if (before && before.seq < seq && isCleared(before.summary, summary)) this.hold(before.id, createdAt);
    const heldAt = isDeliberate(reason) ? createdAt : null;
    const record = { id, worktreeId, seq, createdAt, heldAt, summary, repository, commit };
    this.store.db.insert(snapshots).values(record).run();
    return record;
  }

  hold(id: string, at: string = new Date().toISOString()): void {
    const heldAt = sql`max(coalesce(${snapshots.heldAt}, ''), ${at})`;
    this.store.db.update(snapshots).set({ heldAt }).where(eq(snapshots.id, id)).run();
  }

  dropSnapshot(key: SnapshotKey): void {
    const { db } = this.store;
    this.store.transaction(() => {
      const places = db.select({ place: copies.place }).from(copies).where(eq(copies.snapshotId, key.id));
      this.#leaveOver(key.repository, snapshotRef(key), inArray(mirrors.name, places));
      db.delete(snapshots).where(eq(snapshots.id, key.id)).run();
    });
  }

  addCopy(snapshotId: string, place: string): void {
    const copy = { snapshotId, place, at: new Date().toISOString() };
    this.store.db.insert(copies).values(copy).onConflictDoNothing().run();
  }

  /** The ids of the snapshots that count as copied to `place`. */
  copiedTo(place: string): Set<string> {
    const rows = this.store.db.select().from(copies).where(eq(copies.place, place)).all();
    return new Set(rows.map(({ snapshotId }) => snapshotId));
  }

  dropCopies(place: string, snapshotId?: string): void {
    const chosen = and(eq(copies.place, place), snapshotId ? eq(copies.snapshotId, snapshotId) : undefined);
    this.store.db.delete(copies).where(chosen).run();
  }

  newestCopy(worktreeId: string): { seq: number; at: string } | undefined {
    return this.store.db
      .select({ seq: snapshots.seq, at: copies.at })
      .from(snapshots)
      .innerJoin(copies, eq(copies.snapshotId, snapshots.id))
      .where(eq(snapshots.worktreeId, worktreeId))
      .orderBy(desc(snapshots.seq), copies.at)
      .get();
  }

  view({ summary, repository }: SnapshotRecord): SnapshotView {
    const { fingerprint: _fingerprint, changes: _changes, ...shown } = summary;
    const { place, at } = copies;
    const made: Copy[] = this.store.db
      .select({ place, at })
      .from(copies)
      .where(eq(copies.snapshotId, summary.id))
      .all();
    return { ...shown, repository, ref: snapshotRef(summary), copies: made };
  }

  conversations(sessionId?: string): ConversationRecord[] {
    const chosen = sessionId === undefined ? undefined : eq(conversations.sessionId, sessionId);
    return this.store.db.select().from(conversations).where(chosen).all();
  }

  saveConversation(record: ConversationRecord): void {
    const target = [conversations.repository, conversations.sessionId];
    this.store.db.insert(conversations).values(record).onConflictDoUpdate({ target, set: record }).run();
  }

  dropConversation({ repository, sessionId }: ConversationRecord): void {
    const chosen = and(eq(conversations.repository, repository), eq(conversations.sessionId, sessionId));
    this.store.transaction(() => {
      this.#leaveOver(repository, conversationRef(sessionId));
      this.store.db.delete(conversations).where(chosen).run();
    });
  }

  leftovers(mirror: string, repository: string): string[] {
    const chosen = and(eq(leftovers.mirror, mirror), eq(leftovers.repository, repository));
    return this.store.db
      .select()
      .from(leftovers)
      .where(chosen)
      .all()
      .map(({ ref }) => ref);
  }

  dropLeftover(mirror: string, repository: string, ref: string): void {
    const chosen = and(eq(leftovers.mirror, mirror), eq(leftovers.repository, repository), eq(leftovers.ref, ref));
    this.store.db.delete(leftovers).where(chosen).run();
  }

  #leaveOver(repository: string, ref: string, among?: SQL): void {
    const { db } = this.store;
    for (const { name: mirror } of db.select().from(mirrors).where(among).all())
      db.insert(leftovers).values({ mirror, repository, ref }).onConflictDoNothing().run();
  }
}
