import { join } from 'node:path';
import { tryJson } from '#shared/contract/json.ts';
import { summarySchema } from '#shared/contract/wip.ts';
import { shift } from '#shared/time/clock.ts';
import { Lanes } from '#shared/time/lane.ts';
import { localPlace } from '../git/local-place.ts';
import { formatOf, type Holdings, type Pack } from '../git/objects.ts';
import { worktreeIdOf } from '../snapshot/checkout.ts';
import { SNAPSHOT_REF, snapshotRef } from '../snapshot/format.ts';
import type { Catalog } from '../store/catalog.ts';
import type { ConversationRecord, SnapshotRecord } from '../store/schema.ts';
import { CONVERSATION_REF, conversationCopySchema, conversationRef } from './conversation.ts';
import { Repository } from './repository.ts';
import { thinOut } from './retention.ts';

const MAX_MANIFEST_BYTES = 64 * 1024 * 1024;

/** A machine's id, then the name of one of its clones. */
export const REPOSITORY_NAME = /^[a-z0-9_-]{1,80}\/\w[\w-]{0,60}\.git$/;

/** Refs of one repository that are to be had elsewhere. */
export interface Offer {
  repository: string;
  refs: Record<string, string>;
  pack(wants: string[], receiver: Holdings): Promise<Pack>;
  /** What to add to the times of their snapshots. */
  clockOffsetMs?: number;
}

export function machineOf(repository: string): string {
  return repository.slice(0, repository.indexOf('/'));
}

/** This machine's bare repositories, with the catalog of what they hold. */
export class Vault {
  /** By repository. Whatever writes to one takes its turn here. */
  readonly lanes = new Lanes('a repository');

  constructor(
    readonly folder: string,
    readonly catalog: Catalog,
  ) {}

  repository(name: string): Repository {
    return new Repository(localPlace, join(this.folder, name));
  }

  /**
   * Fetches the refs, checks them and enters them in the catalog, each snapshot in one transaction with `onAdded`.
   * What does not belong to the machine that its repository is named for is dropped.
   */
  takeIn(offer: Offer, onAdded: (snapshot: SnapshotRecord) => void): Promise<void> {
    return this.lanes.run(offer.repository, async () => {
      const refs = Object.entries(offer.refs);
      const commits = refs.map(([, commit]) => commit);
      const repository = this.repository(offer.repository);
      await repository.create(formatOf(commits[0] ?? ''));
      await repository.receive(await offer.pack(commits, await repository.holdings()), offer.refs);
      const names = refs.map(([ref, commit]) => `${commit}:${SNAPSHOT_REF.test(ref) ? 'summary' : 'session'}.json`);
      const manifests = await repository.read(names, MAX_MANIFEST_BYTES);
      const refused = refs.filter(
        ([ref, commit], index) => !this.#enter(offer, { ref, commit, manifest: manifests[index] }, onAdded),
      );
      await repository.drop(refused.map(([ref]) => ref));
      if (refused.length > 0)
        throw new Error(`${refused.map(([ref]) => ref).join(', ')} of ${offer.repository} made no sense`);
    });
  }

  async dropConversation(record: ConversationRecord): Promise<void> {
    await this.repository(record.repository).drop([conversationRef(record.sessionId)]);
    this.catalog.dropConversation(record);
  }

  /** Applies retention, and lets git pack what is left. */
  async thin(pinned: Set<string>, nowMs: number = Date.now()): Promise<void> {
    const all = this.catalog.keys();
    const old = thinOut(all, pinned, nowMs);
    for (const name of new Set(all.map(({ repository }) => repository))) {
      const going = old.filter(({ repository }) => repository === name);
      // The catalog first: a ref that it does not list does no harm.
      for (const key of going) this.catalog.dropSnapshot(key);
      await this.repository(name).drop(going.map(snapshotRef));
      await this.repository(name).tidy();
    }
  }

  #enter(
    offer: Offer,
    { ref, commit, manifest }: { ref: string; commit: string; manifest?: string | null },
    onAdded: (snapshot: SnapshotRecord) => void,
  ): boolean {
    const { catalog } = this;
    const { repository, clockOffsetMs = 0 } = offer;
    const machine = machineOf(repository);
    const parsed = tryJson(manifest);
    const sessionId = CONVERSATION_REF.exec(ref)?.[1];
    if (sessionId) {
      const copy = conversationCopySchema.safeParse(parsed).data;
      if (copy?.machine !== machine || copy.traveller.id !== sessionId) return false;
      catalog.saveConversation({ repository, sessionId, commit, copy, savedAt: new Date().toISOString() });
      return true;
    }
    const summary = summarySchema.safeParse(parsed).data;
    if (
      summary?.machine !== machine ||
      summary.worktreeId !== worktreeIdOf(machine, summary.path) ||
      snapshotRef(summary) !== ref
    )
      return false;
    if (catalog.snapshot(summary.id)) return catalog.snapshot(summary.id)?.commit === commit;
    catalog.store.transaction(() => {
      const { worktreeId: id, path } = summary;
      const machineName = catalog.worktree(id)?.machineName ?? summary.machineName;
      catalog.saveWorktree({ id, machine, machineName, path });
      onAdded(
        catalog.addSnapshot({
          repository,
          commit,
          summary: { ...summary, machineName, createdAt: shift(summary.createdAt, clockOffsetMs) },
        }),
      );
    });
    return true;
  }
}
