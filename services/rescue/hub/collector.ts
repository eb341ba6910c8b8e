import { Readable } from 'node:stream';
import { z } from 'zod';
import { messageOf } from '#shared/contract/errors.ts';
import type { MachineRow } from '#shared/contract/overview.ts';
import type { Logger } from '#shared/home/log.ts';
import { clockOffset, shift } from '#shared/time/clock.ts';
import { Rounds } from '#shared/time/rounds.ts';
import { type Holdings, oidSchema, type Pack } from '../git/objects.ts';
import { type Inventory, inventorySchema } from '../local/inventory.ts';
import { CHUNK_BYTES } from '../local/transfers.ts';
import type { Peers } from '../peers.ts';
import { worktreeIdOf } from '../snapshot/checkout.ts';
import { conversationRef } from '../vault/conversation.ts';
import { machineOf, type Vault } from '../vault/vault.ts';

const EVERY_MS = 60_000;

const openedSchema = z.object({ transfer: z.string(), shallow: z.array(oidSchema) });

export interface CollectorParts {
  vault: Vault;
  peers: Peers;
  log: Logger;
  /** Runs before each machine's work is fetched. */
  beforeEach(machine: MachineRow): Promise<void>;
  onCollected(): void;
}

/** Fetches each joined machine's snapshots and conversations into the hub's vault. A machine cannot push: it cannot call the hub. */
export class Collector {
  /** By machine, why the last try failed. */
  readonly problems = new Map<string, string>();
  readonly #rounds = new Map<string, Rounds>();
  readonly #wantFresh = new Set<string>();

  constructor(private readonly parts: CollectorParts) {}

  /** Resolves once all that the machine had at this call is here. With `fresh`, it takes new snapshots first. */
  collect(machine: string, { fresh } = { fresh: false }): Promise<void> {
    if (machine === this.parts.peers.hub.id) return Promise.resolve();
    if (fresh) this.#wantFresh.add(machine);
    const rounds =
      this.#rounds.get(machine) ??
      new Rounds({
        everyMs: EVERY_MS,
        firstMs: EVERY_MS,
        job: () => this.#collect(machine),
        onError: (error) => {
          if (!this.problems.has(machine)) this.parts.log.warn(`could not copy from ${machine}: ${messageOf(error)}`);
          this.problems.set(machine, messageOf(error));
        },
      });
    this.#rounds.set(machine, rounds);
    return rounds.now();
  }

  close(): void {
    for (const rounds of this.#rounds.values()) rounds.close();
  }

  async #collect(id: string): Promise<void> {
    const { vault, peers, beforeEach, onCollected } = this.parts;
    const { catalog } = vault;
    const machine = (await peers.machines()).find((candidate) => candidate.id === id);
    if (machine?.problem !== null) {
      // It is asked again when it links.
      this.#rounds.get(id)?.close();
      this.#rounds.delete(id);
      return;
    }
    await beforeEach(machine);
    for (let more = true; more; ) {
      const held = Object.fromEntries(
        catalog.worktrees(id).map((worktree) => [worktree.id, catalog.highestSeq(worktree.id)]),
      );
      const inventory = inventorySchema.parse(
        await peers.keeper(id, 'short').inventory.query({ held, fresh: this.#wantFresh.delete(id) }),
      );
      const clockOffsetMs = clockOffset(inventory.now);
      this.#noteWorktrees(machine, inventory, clockOffsetMs);
      const fetched = await this.#fetch(id, inventory, clockOffsetMs).finally(onCollected);
      this.#noteHolds(id, inventory, clockOffsetMs);
      more = inventory.more && fetched;
    }
    this.problems.delete(id);
  }

  #noteWorktrees({ id: machine, name: machineName }: MachineRow, { worktrees }: Inventory, offsetMs: number): void {
    const { catalog } = this.parts.vault;
    catalog.store.transaction(() => {
      for (const { awaited, checkedAt, ...state } of worktrees) {
        const where = { id: worktreeIdOf(machine, state.path), machine, machineName, path: state.path };
        const since = awaited && { ...awaited, since: shift(awaited.since, offsetMs) };
        catalog.saveWorktree(where, { ...state, checkedAt: shift(checkedAt, offsetMs), awaited: since });
      }
    });
  }

  #noteHolds(machine: string, { holds }: Inventory, offsetMs: number): void {
    const { catalog } = this.parts.vault;
    catalog.store.transaction(() => {
      for (const { id, at } of holds)
        if (catalog.snapshot(id)?.summary.machine === machine) catalog.hold(id, shift(at, offsetMs));
    });
  }

  /** True if it got anything. One repository's failure holds up no other. */
  async #fetch(machine: string, inventory: Inventory, clockOffsetMs: number): Promise<boolean> {
    const { vault, peers } = this.parts;
    const { catalog } = vault;
    const offered = inventory.refs.filter(({ repository }) => machineOf(repository) === machine);
    const conversations = catalog.conversations().filter(({ repository }) => machineOf(repository) === machine);
    const wanted = offered.filter((offer) => !conversations.some(({ commit }) => commit === offer.commit));
    const failures: unknown[] = [];
    for (const repository of new Set(wanted.map((offer) => offer.repository))) {
      const refs = Object.fromEntries(
        wanted.flatMap((offer) => (offer.repository === repository ? [[offer.ref, offer.commit]] : [])),
      );
      const traffic = { bytes: 0 };
      const pack = (wants: string[], receiver: Holdings): Promise<Pack> =>
        this.#openPack(machine, { repository, wants, receiver }, traffic);
      await vault
        .takeIn({ repository, refs, pack, clockOffsetMs }, ({ id, worktreeId, seq, summary }) => {
          const worktree = { ...summary, id: worktreeId };
          catalog.addCopy(id, peers.hub.name);
          if (seq >= (catalog.worktree(worktreeId)?.awaited?.summary.seq ?? 0))
            catalog.saveWorktree(worktree, { awaited: null });
          catalog.announce('wip.snapshot.copied', worktree, {
            snapshotId: id,
            to: peers.hub.name,
            bytes: traffic.bytes,
          });
        })
        .catch((error: unknown) => failures.push(error));
    }
    // The session has been removed or moved, or its repository has opted out.
    for (const record of conversations) {
      const isOffered = offered.some(
        ({ repository, ref }) => repository === record.repository && ref === conversationRef(record.sessionId),
      );
      if (!isOffered) await vault.dropConversation(record);
    }
    if (failures.length > 0) throw failures[0];
    return wanted.length > 0;
  }

  async #openPack(
    machine: string,
    request: { repository: string; wants: string[]; receiver: Holdings },
    traffic: { bytes: number },
  ): Promise<Pack> {
    const keeper = this.parts.peers.keeper(machine);
    const { transfer, shallow } = openedSchema.parse(await keeper.openPack.mutate(request));
    async function* chunks(): AsyncGenerator<Buffer> {
      for (let isFull = true; isFull; ) {
        const chunk = Buffer.from(await keeper.readPack.mutate({ transfer }), 'base64');
        traffic.bytes += chunk.length;
        isFull = chunk.length === CHUNK_BYTES;
        yield chunk;
      }
    }
    return { shallow, bytes: Readable.from(chunks(), { objectMode: false }) };
  }
}
