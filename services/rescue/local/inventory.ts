import { z } from 'zod';
import { summarySchema } from '#shared/contract/wip.ts';
import { oidSchema } from '../git/objects.ts';
import { SNAPSHOT_REF, snapshotRef } from '../snapshot/format.ts';
import type { Catalog } from '../store/catalog.ts';
import { CONVERSATION_REF, conversationRef } from '../vault/conversation.ts';
import { HELD_MS } from '../vault/retention.ts';
import { REPOSITORY_NAME } from '../vault/vault.ts';

/** The most snapshots of one worktree that are offered at a time. */
const BATCH = 200;

/** What a machine tells its hub. */
export const inventorySchema = z.object({
  now: z.iso.datetime(),
  worktrees: z.array(
    z.object({
      path: z.string(),
      watched: z.boolean(),
      sessions: z.array(z.string()),
      mayCopy: z.boolean(),
      problem: z.string().nullable(),
      checkedAt: z.iso.datetime(),
      awaited: z.object({ since: z.iso.datetime(), summary: summarySchema }).nullable(),
    }),
  ),
  /** The snapshots that the hub lacks, and every conversation. */
  refs: z.array(
    z.object({
      repository: z.string().regex(REPOSITORY_NAME),
      ref: z.union([z.string().regex(SNAPSHOT_REF), z.string().regex(CONVERSATION_REF)]),
      commit: oidSchema,
    }),
  ),
  /** The snapshots that were asked for after they had been taken, and when. */
  holds: z.array(z.object({ id: z.string(), at: z.iso.datetime() })),
  /** There are more snapshots than were offered. */
  more: z.boolean(),
});
export type Inventory = z.infer<typeof inventorySchema>;

/** `held` has, by worktree, the highest `seq` that the hub holds. */
export function takeInventory(catalog: Catalog, machine: string, held: Record<string, number>): Inventory {
  const inventory: Inventory = { now: new Date().toISOString(), worktrees: [], refs: [], holds: [], more: false };
  const copyable = new Set<string>();
  for (const { id, path, watched, sessions, mayCopy, problem, checkedAt } of catalog.worktrees(machine)) {
    const lacking = catalog.keys({ worktreeId: id, seq: held[id] ?? 0 });
    const newest = lacking[0] && catalog.newest(id)?.summary;
    // Of a repository that has opted out, not even the names of files leave.
    const awaited =
      lacking[0] && newest
        ? { since: lacking[0].createdAt, summary: { ...newest, changes: [], ...(!mayCopy && { skipped: [] }) } }
        : null;
    inventory.worktrees.push({ path, watched, sessions, mayCopy, problem, checkedAt, awaited });
    if (!mayCopy) continue;
    copyable.add(id);
    inventory.more ||= lacking.length > BATCH;
    for (const key of lacking.slice(0, BATCH))
      inventory.refs.push({ repository: key.repository, ref: snapshotRef(key), commit: key.commit });
  }
  for (const { id, createdAt, heldAt } of catalog.keys())
    if (heldAt && heldAt !== createdAt && Date.now() - Date.parse(heldAt) < HELD_MS)
      inventory.holds.push({ id, at: heldAt });
  for (const { repository, sessionId, commit, copy } of catalog.conversations())
    if (copyable.has(copy.worktreeId)) inventory.refs.push({ repository, ref: conversationRef(sessionId), commit });
  return inventory;
}
