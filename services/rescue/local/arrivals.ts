import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdir, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import type { Lease } from '#shared/contract/authority.ts';
import { OverdeckError, toOverdeckError } from '#shared/contract/errors.ts';
import type { Home } from '#shared/home/paths.ts';
import { pollUntil } from '#shared/time/poll.ts';
import { localPlace } from '../git/local-place.ts';
import { formatOf } from '../git/objects.ts';
import type { Peers } from '../peers.ts';
import { isFree, requireFree, restoreAnew, restoreInPlace, type Stored } from '../restore/restore.ts';
import { readSnapshot } from '../snapshot/format.ts';
import { type ConversationCopy, extractConversation } from '../vault/conversation.ts';
import { Repository } from '../vault/repository.ts';
import type { Keeper } from './keeper.ts';
import { Transfers } from './transfers.ts';
import { fromHome } from './watch.ts';

const START_TIMEOUT_MS = 90_000;

interface Incoming {
  repository: Repository;
  bytes: PassThrough;
  received: Promise<void>;
  close(): void;
}

export interface Restored {
  path: string;
  /** For a restore in place, the snapshot that takes it back. */
  undo: string | null;
  notes: string[];
}

export interface Arrival {
  transfer: string;
  snapshot: string;
  conversation: { commit: string; copy: ConversationCopy };
  cwd?: string;
  env: Record<string, string>;
  lease?: Lease;
}

/** What a hub brings to this machine: a snapshot to restore, or a whole session. */
export class Arrivals {
  readonly transfers = new Transfers<Incoming>();
  readonly #scratch: string;

  constructor(
    private readonly keeper: Keeper,
    private readonly peers: Peers,
    private readonly home: Home,
  ) {
    this.#scratch = join(keeper.vault.folder, '.incoming');
    rmSync(this.#scratch, { recursive: true, force: true });
  }

  /** Opens a passing repository for a pack that holds `commits`. */
  async begin(commits: string[], shallow: string[]): Promise<string> {
    const repository = new Repository(localPlace, join(this.#scratch, randomBytes(8).toString('hex')));
    await repository.create(formatOf(commits[0] ?? ''));
    const bytes = new PassThrough();
    const refs = Object.fromEntries(commits.map((commit) => [`refs/incoming/${commit}`, commit]));
    const received = repository.receive({ bytes, shallow }, refs);
    const close = (): void => {
      bytes.destroy(new Error('the transfer was broken off'));
      void received
        .catch(() => {})
        .then(() => rm(repository.folder, { recursive: true, force: true }))
        .catch(() => {});
    };
    bytes.on('error', () => {});
    received.catch(() => {});
    return this.transfers.add({ repository, bytes, received, close });
  }

  write(transfer: string, chunk: Buffer): Promise<unknown> {
    return this.transfers.use(transfer, ({ bytes, received }) =>
      Promise.race([received, new Promise((resolve) => bytes.write(chunk, resolve))]),
    );
  }

  /** Without `transfer`, the snapshot is one that this machine's own vault holds. */
  restore(
    source: { snapshotId: string; commit: string; transfer?: string },
    to: string,
    inPlace: boolean,
  ): Promise<Restored> {
    const { vault } = this.keeper;
    const { commit, transfer } = source;
    const from = (repository: Repository): Promise<Restored> =>
      this.#restore({ vault: repository, commit }, fromHome(to), inPlace);
    if (transfer) return this.#withPack(transfer, from);
    return from(vault.repository(vault.catalog.requireSnapshot(source.snapshotId).repository));
  }

  requireRoom(folder: string): Promise<void> {
    return requireFree(fromHome(folder), 'with --to');
  }

  /** Resolves once the session's engine is up. If it does not come up, nothing of it is left here. */
  admit({ transfer, snapshot, conversation: { commit, copy }, cwd, env, lease }: Arrival): Promise<string> {
    const { traveller } = copy;
    const sessions = this.peers.sessions();
    return this.#withPack(transfer, async (repository) => {
      const folder = cwd === undefined ? await this.#folderFor(copy) : fromHome(cwd);
      await this.requireRoom(folder);
      await restoreAnew({ vault: repository, commit: snapshot }, folder);
      try {
        const transcript = copy.transcript && join(repository.folder, 'transcript');
        if (transcript) await extractConversation(repository, commit, transcript);
        // Git keeps no empty folder, and the session may have worked in one.
        await mkdir(join(folder, copy.subfolder), { recursive: true });
        await sessions.admit.mutate({ traveller, cwd: join(folder, copy.subfolder), transcript, env, lease });
        const isUp = async () => {
          const view = await sessions.show.query({ session: traveller.id });
          return view.state !== 'starting' && view;
        };
        const view = await pollUntil(isUp, { timeoutMs: START_TIMEOUT_MS, intervalMs: 100 });
        if (!view || view.state === 'gone')
          throw new OverdeckError(
            'FAILED',
            `${traveller.engine} did not start there: ${view?.reason ?? 'it showed no input box in time'}`,
          );
        return folder;
      } catch (error) {
        await sessions.release.mutate({ id: traveller.id, epoch: traveller.epoch });
        // The restore made this folder a moment ago, and it holds only what the snapshot does.
        await rm(folder, { recursive: true });
        throw error;
      }
    });
  }

  async #withPack<T>(transfer: string, work: (repository: Repository) => Promise<T>): Promise<T> {
    try {
      return await this.transfers.use(transfer, async ({ bytes, received, repository }) => {
        bytes.end();
        await received;
        return work(repository);
      });
    } finally {
      this.transfers.close(transfer);
    }
  }

  async #restore(wanted: Stored, folder: string, inPlace: boolean): Promise<Restored> {
    const { keeper } = this;
    const { summary } = await readSnapshot(wanted.vault, wanted.commit);
    const notes = summary.skipped.map(({ path, reason }) => `${path} is not in the snapshot: ${reason}.`);
    if (!inPlace || (await isFree(folder))) {
      await restoreAnew(wanted, folder);
      return { path: folder, undo: null, notes };
    }
    keeper.forgetFolder(folder);
    const checkout = await keeper.locate(folder);
    if (checkout.path !== (await realpath(folder)))
      throw new OverdeckError('INVALID', `${folder} is inside ${checkout.path}. Name the top of the repository.`);
    const { snapshot } = await keeper.save(checkout, 'restore');
    await keeper.verify(snapshot);
    const current = { vault: keeper.vault.repository(snapshot.repository), commit: snapshot.commit };
    const more = await keeper.vault.lanes
      .run(snapshot.repository, () => restoreInPlace(checkout, wanted, current))
      .catch((error: unknown) => {
        const { code, message } = toOverdeckError(error);
        throw new OverdeckError(code, `${message} The snapshot ${snapshot.id} holds it as it was before.`);
      });
    return { path: checkout.path, undo: snapshot.id, notes: [...more, ...notes] };
  }

  /** The same place under this machine's home if that is free, since the conversation is full of that path. */
  async #folderFor({ fromHome: path, traveller }: ConversationCopy): Promise<string> {
    // A machine must not get to choose a place such as ~/.config, whose files other programs obey.
    if (path && !/(^|\/)\./.test(path) && (await isFree(fromHome(path)))) return fromHome(path);
    return join(this.home.checkouts, `${traveller.name}-${randomBytes(3).toString('hex')}`);
  }
}
