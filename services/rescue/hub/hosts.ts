import { posix } from 'node:path';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { Home } from '#shared/home/paths.ts';
import { KeptConnection } from '#shared/ssh/kept-connection.ts';
import type { Place } from '../git/place.ts';
import { items, toText } from '../git/raw.ts';
import { runAt } from '../git/run.ts';
import { shellPlace } from '../git/shell-place.ts';
import type { Peers } from '../peers.ts';
import { Checkout, isAllowed } from '../snapshot/checkout.ts';
import { snapshotRef } from '../snapshot/format.ts';
import { Snapshotter } from '../snapshot/snapshotter.ts';
import { newsOf } from '../store/catalog.ts';
import type { SnapshotRecord } from '../store/schema.ts';
import { Repository } from '../vault/repository.ts';
import type { Vault } from '../vault/vault.ts';

/** A host of the fleet, reached by SSH. */
export interface Remote {
  name: string;
  place: Place;
  /** Makes a path absolute, from the user's home there. */
  resolve(path: string): string;
}

/** Connections of the rescue service's own, to the hosts that the fleet service knows. */
export class Hosts {
  readonly #kept = new Map<string, { login: string; connection: KeptConnection }>();

  constructor(
    private readonly peers: Peers,
    private readonly home: Home,
  ) {}

  async reach(named: string, options: { asked: boolean; within?: string[] }): Promise<Remote> {
    const { name, target } = await this.peers.fleet.login.query({ name: named });
    const login = JSON.stringify(target);
    if (this.#kept.get(name)?.login !== login) this.release(name);
    const kept = this.#kept.get(name) ?? { login, connection: new KeptConnection(target, this.home.knownHosts) };
    this.#kept.set(name, kept);
    const place = shellPlace(await kept.connection.get(options), options.within);
    const [userHome = ''] = items(toText((await runAt(place, ['sh', '-c', 'cd && pwd -P'])).output), '\n');
    return { name, place, resolve: (path) => posix.resolve(userHome, path.replace(/^~(?=\/|$)/, '.')) };
  }

  release(name: string): void {
    this.#kept.get(name)?.connection.close();
    this.#kept.delete(name);
  }

  close(): void {
    for (const name of this.#kept.keys()) this.release(name);
  }
}

/** The id under which a host that runs no Overdeck appears in a vault. */
export function originOfHost(name: string): string {
  return `ssh-${name.toLowerCase().replaceAll('.', '_')}`;
}

/**
 * Snapshots a checkout on a host, in a passing repository there that borrows the user's objects, and fetches the result.
 * `lentFrom` is the worktree that a seat's checkout was made from. Its seats share one repository, and so one history.
 */
export async function rescueFromHost(
  { name, place, resolve }: Remote,
  folder: string,
  { vault, hubName, lentFrom }: { vault: Vault; hubName: string; lentFrom?: string },
): Promise<{ snapshot: SnapshotRecord; isNew: boolean }> {
  const { catalog } = vault;
  const checkout = await Checkout.find(place, resolve(folder));
  const origin = { machine: originOfHost(name), machineName: name, userHome: resolve('~') };
  if (lentFrom && checkout.path !== folder)
    throw new OverdeckError('FAILED', `the repository in ${folder} now has its files at ${checkout.path}.`);
  const repository = lentFrom ? `${origin.machine}/seats-${lentFrom}.git` : checkout.repositoryName(origin.machine);
  const scratch = (await runAt(place, ['mktemp', '-d'])).output.trim();
  try {
    const passing = new Repository(place, toText(scratch));
    const snapshotter = new Snapshotter(checkout, passing, origin, { borrows: true });
    const worktree = { ...origin, id: snapshotter.worktreeId, path: checkout.path };
    const taken = await snapshotter.take(lentFrom ? 'seat' : 'asked', catalog.previous(worktree.id, repository));
    if (!isAllowed(taken, 'overdeck.vault'))
      throw new OverdeckError(
        'FORBIDDEN',
        `${checkout.path} has overdeck.vault set to false, so it does not leave ${name}.`,
      );
    if (taken.snapshot) {
      const { summary, commit } = taken.snapshot;
      const offer = { repository, refs: { [snapshotRef(summary)]: commit }, pack: passing.pack.bind(passing) };
      await vault.takeIn(offer, ({ id }) => {
        catalog.addCopy(id, hubName);
        catalog.announce('wip.snapshot.created', worktree, newsOf(summary));
        catalog.announce('wip.snapshot.copied', worktree, { snapshotId: id, to: hubName });
      });
    }
    catalog.saveWorktree(worktree, { checkedAt: new Date().toISOString() });
    const snapshot = catalog.requireNewest(worktree.id);
    catalog.hold(snapshot.id);
    return { snapshot, isNew: taken.snapshot !== null };
  } finally {
    await runAt(place, ['rm', '-rf', toText(scratch)]).catch(() => {});
  }
}
