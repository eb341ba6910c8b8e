import { Readable } from 'node:stream';
import { eq } from 'drizzle-orm';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { Lane } from '#shared/time/lane.ts';
import { Rounds } from '#shared/time/rounds.ts';
import { formatOf } from '../git/objects.ts';
import { items, toText } from '../git/raw.ts';
import { runAt } from '../git/run.ts';
import { SNAPSHOT_REF, snapshotRef } from '../snapshot/format.ts';
import type { Catalog } from '../store/catalog.ts';
import { type MirrorRecord, mirrors } from '../store/schema.ts';
import { CONVERSATION_REF, conversationRef } from '../vault/conversation.ts';
import { Repository } from '../vault/repository.ts';
import { REPOSITORY_NAME, type Vault } from '../vault/vault.ts';
import type { Hosts, Remote } from './hosts.ts';

export const DEFAULT_FOLDER = '~/.odctl-vault';

const EVERY_MS = 60_000;
const MAX_MIRRORS = 8;
const TIDY_EVERY_MS = 3_600_000;

/** Prints each repository's name, and then its refs. */
const LIST = `umask 077; mkdir -p "$1" && cd "$1" || exit
for name in */*.git; do
  [ -f "$name/info/attributes" ] || continue
  echo "$name" && git --git-dir="$name" for-each-ref --format=' %(refname) %(objectname)' || exit
done`;

type Listing = Map<string, Record<string, string>>;

/** Keeps a copy of the hub's vault on other hosts. What such a host really holds is asked each time, and never assumed. */
export class Mirrors {
  readonly #rounds = new Map<string, Rounds>();
  readonly #adding = new Lane('`wip vault add`');
  readonly #tidiedAtMs = new Map<string, number>();

  constructor(private readonly parts: { vault: Vault; hosts: Hosts; hubName: string }) {
    for (const { name } of this.list()) this.#start(name);
  }

  list(): MirrorRecord[] {
    return this.#db.select().from(mirrors).all();
  }

  /** First takes in whatever the folder holds already, which is how a new hub recovers the work of a lost one. */
  add(host: string, folder: string): Promise<MirrorRecord & { recovered: number }> {
    return this.#adding.run(async () => {
      const remote = await this.parts.hosts.reach(host, { asked: true });
      const record = { name: remote.name, folder: remote.resolve(folder), problem: null, syncedAt: null };
      const others = this.list().filter(({ name }) => name !== record.name);
      if (others.length >= MAX_MIRRORS)
        throw new OverdeckError('TOO_LARGE', `a hub has at most ${MAX_MIRRORS} vaults.`);
      await runAt(remote.place, ['git', '--version']).catch(() => {
        throw new OverdeckError('FAILED', `${remote.name} has no git, which a vault needs. Install it there.`);
      });
      const recovered = await this.#recover(remote, record.folder);
      this.#db.insert(mirrors).values(record).onConflictDoUpdate({ target: mirrors.name, set: record }).run();
      await (this.#rounds.get(record.name) ?? this.#start(record.name)).now();
      return { ...this.#find(record.name), recovered };
    });
  }

  /** Its files stay where they are, and no longer count as a copy. */
  remove(host: string): MirrorRecord {
    const record = this.#find(host);
    this.#rounds.get(record.name)?.close();
    this.#rounds.delete(record.name);
    this.parts.hosts.release(record.name);
    this.#db.delete(mirrors).where(eq(mirrors.name, record.name)).run();
    this.parts.vault.catalog.dropCopies(record.name);
    return record;
  }

  /** Resolves once each has been tried. */
  async sync(): Promise<void> {
    await Promise.allSettled([...this.#rounds.values()].map((rounds) => rounds.now()));
  }

  close(): void {
    for (const rounds of this.#rounds.values()) rounds.close();
  }

  get #db() {
    return this.parts.vault.catalog.store.db;
  }

  #find(host: string): MirrorRecord {
    const record = this.list().find(({ name }) => name.toLowerCase() === host.toLowerCase());
    if (record) return record;
    throw new OverdeckError('NOT_FOUND', `there is no vault on "${host}". See \`odctl wip vault ls\`.`);
  }

  #start(name: string): Rounds {
    const note = (changes: Partial<MirrorRecord>): void =>
      void this.#db.update(mirrors).set(changes).where(eq(mirrors.name, name)).run();
    const job = (): Promise<void> =>
      this.#push(this.#find(name)).then(
        () => note({ problem: null, syncedAt: new Date().toISOString() }),
        (error: unknown) => {
          note({ problem: messageOf(error) });
          throw error;
        },
      );
    const rounds = new Rounds({ everyMs: EVERY_MS, firstMs: 1000, job, onError: () => {} });
    this.#rounds.set(name, rounds);
    return rounds;
  }

  async #recover(remote: Remote, folder: string): Promise<number> {
    const { vault, hubName } = this.parts;
    const { catalog } = vault;
    let recovered = 0;
    for (const [repository, all] of await listRefs(remote, folder)) {
      const known = new Set([...refsIn(catalog, repository), ...catalog.leftovers(remote.name, repository)]);
      const refs = Object.fromEntries(Object.entries(all).filter(([ref]) => !known.has(ref)));
      if (Object.keys(refs).length === 0) continue;
      const there = new Repository(remote.place, `${folder}/${repository}`);
      await vault.takeIn({ repository, refs, pack: there.pack.bind(there) }, ({ id }) => {
        for (const place of [hubName, remote.name]) catalog.addCopy(id, place);
        catalog.hold(id);
        recovered += 1;
      });
    }
    return recovered;
  }

  async #push({ name, folder }: MirrorRecord): Promise<void> {
    const { vault, hosts } = this.parts;
    const { catalog } = vault;
    const remote = await hosts.reach(name, { asked: false });
    const listing = await listRefs(remote, folder);
    const copyable = new Map(
      catalog.worktrees().flatMap((worktree) => (worktree.mayCopy ? [[worktree.id, worktree]] : [])),
    );
    const [keys, conversations] = [catalog.keys(), catalog.conversations()];
    const counted = catalog.copiedTo(name);
    const isThere = (repository: string, ref: string, commit: string): boolean =>
      listing.get(repository)?.[ref] === commit;
    for (const key of keys)
      if (counted.has(key.id) && !isThere(key.repository, snapshotRef(key), key.commit) && counted.delete(key.id))
        catalog.dropCopies(name, key.id);

    const failures: unknown[] = [];
    for (const repository of new Set(keys.map((key) => key.repository))) {
      const snapshots = keys.filter((key) => key.repository === repository);
      const due = snapshots.filter(({ id, worktreeId }) => copyable.has(worktreeId) && !counted.has(id));
      const talks = conversations.filter(
        (record) => record.repository === repository && copyable.has(record.copy.worktreeId),
      );
      const missing = [
        ...due.map((key) => [snapshotRef(key), key.commit] as const),
        ...talks.map(({ sessionId, commit }) => [conversationRef(sessionId), commit] as const),
      ].filter(([ref, commit]) => !isThere(repository, ref, commit));
      const there = new Repository(remote.place, `${folder}/${repository}`);
      try {
        const bytes = await send(vault.repository(repository), there, Object.fromEntries(missing));
        catalog.store.transaction(() => {
          for (const { id, worktreeId } of due) {
            const worktree = copyable.get(worktreeId);
            if (!worktree || !catalog.snapshot(id) || !this.#rounds.has(name)) continue;
            catalog.addCopy(id, name);
            catalog.announce('wip.snapshot.copied', worktree, { snapshotId: id, to: name, bytes });
          }
        });
        // Only now, so that what retention has dropped here goes after its successors have arrived.
        const dropped = catalog.leftovers(name, repository);
        const kept = new Set(dropped.length > 0 ? refsIn(catalog, repository) : []);
        await there.drop(dropped.filter((ref) => listing.get(repository)?.[ref] && !kept.has(ref)));
        for (const ref of dropped) catalog.dropLeftover(name, repository, ref);
        if (missing.length > 0) await this.#tidy(there, `${name} ${repository}`);
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  async #tidy(repository: Repository, key: string): Promise<void> {
    const lastMs = this.#tidiedAtMs.get(key) ?? Number.NEGATIVE_INFINITY;
    if (performance.now() - lastMs < TIDY_EVERY_MS) return;
    this.#tidiedAtMs.set(key, performance.now());
    await repository.tidy();
  }
}

function refsIn(catalog: Catalog, name: string): string[] {
  return [
    ...catalog.keys().flatMap((key) => (key.repository === name ? snapshotRef(key) : [])),
    ...catalog
      .conversations()
      .flatMap(({ repository, sessionId }) => (repository === name ? conversationRef(sessionId) : [])),
  ];
}

/** Returns the size of the pack. */
async function send(from: Repository, to: Repository, refs: Record<string, string>): Promise<number> {
  const commits = Object.values(refs);
  if (commits[0] === undefined) return 0;
  await to.create(formatOf(commits[0]));
  const { bytes, shallow } = await from.pack(commits, await to.holdings());
  let size = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      size += chunk.length;
      yield chunk;
    }
  }
  await to
    .receive({ shallow, bytes: Readable.from(counted(), { objectMode: false }) }, refs)
    .finally(() => bytes.destroy());
  return size;
}

async function listRefs({ place }: Remote, folder: string): Promise<Listing> {
  const listing: Listing = new Map();
  let refs: Record<string, string> = {};
  for (const line of items(
    toText((await runAt(place, ['sh', '-c', LIST, 'sh', folder], { name: 'listing the vault' })).output),
    '\n',
  )) {
    const [, ref = '', commit = ''] = /^ (\S+) (\w+)$/.exec(line) ?? [];
    if (SNAPSHOT_REF.test(ref) || CONVERSATION_REF.test(ref)) refs[ref] = commit;
    if (ref) continue;
    refs = {};
    if (REPOSITORY_NAME.test(line)) listing.set(line, refs);
  }
  return listing;
}
