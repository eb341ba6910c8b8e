import { randomBytes } from 'node:crypto';
import { messageOf } from '#shared/contract/errors.ts';
import { MAX_LISTED_FILES, type Skipped, type Summary } from '#shared/contract/wip.ts';
import { type Raw, toRaw, toText } from '../git/raw.ts';
import { runAt } from '../git/run.ts';
import { SUBMODULE_MODE } from '../git/status.ts';
import type { Entry, Repository } from '../vault/repository.ts';
import { type Checkout, digest, type Look } from './checkout.ts';
import { type Details, snapshotRef } from './format.ts';
import { History, type Kept, NO_HISTORY } from './history.ts';
import { StashFilter } from './stash.ts';
import { SKIP, WorkTree } from './work-tree.ts';

/** Files change under a snapshot, and a step that is caught out by that fails. */
const TRIES = 3;

export interface Origin {
  machine: string;
  machineName: string;
  /** The user's home folder there, and Overdeck's, if it has one. */
  userHome: string;
  ownHome?: string;
}

export interface Taken {
  /** Null if nothing has changed since the previous one. */
  snapshot: { summary: Summary; commit: string } | null;
  settings: Look['settings'];
}

/** Takes the snapshots of one worktree, one at a time. What it remembers between them is only for speed. */
export class Snapshotter {
  readonly worktreeId: string;
  readonly #indexFile: string;
  readonly #stashFilter: StashFilter;
  #sides: { workTree: WorkTree; history: History } | null = null;

  constructor(
    readonly checkout: Checkout,
    readonly vault: Repository,
    private readonly origin: Origin,
    private readonly options: { borrows: boolean } = { borrows: false },
  ) {
    this.worktreeId = checkout.worktreeId(origin.machine);
    this.#stashFilter = new StashFilter(checkout);
    this.#indexFile = `${vault.folder}/index-${this.worktreeId}`;
  }

  async take(reason: string, previous?: Pick<Summary, 'seq' | 'fingerprint'>): Promise<Taken> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#try({ reason, previous, isLast: tries === TRIES });
      } catch (error) {
        this.#sides = null;
        if (tries === TRIES) throw error;
      }
    }
  }

  async #try(request: {
    reason: string;
    previous?: Pick<Summary, 'seq' | 'fingerprint'>;
    isLast: boolean;
  }): Promise<Taken> {
    const { checkout, vault, origin } = this;
    this.#sides ??= await this.#prepare(request.isLast);
    const { workTree, history } = this.#sides;
    // A repository of dotfiles would take in the whole home folder.
    const isHome = checkout.path === origin.userHome;
    const [seen, touched] = await both(checkout.look({ withUntracked: !isHome }), workTree.touched());
    const { look, left: secretStashes } = await this.#stashFilter.apply(seen);
    const { status } = look;
    const ownFiles = `${toRaw(origin.ownHome ?? '')}/`.replace(`${toRaw(checkout.path)}/`, '');
    const isUsers = (path: Raw): boolean => !path.startsWith(ownFiles);
    const untracked = status.untracked.filter(isUsers);

    const skipped: Skipped[] = isHome ? [{ path: '.', reason: 'untracked files are not kept in a home folder' }] : [];
    const giveUpHistory = (error: unknown): Kept => {
      if (!request.isLast) throw error;
      skipped.push({ path: '.git', reason: `its commits and its index could not be read: ${messageOf(error)}` });
      return NO_HISTORY;
    };
    const [work, kept] = await both(
      workTree.capture(history.listing(look).tracked, untracked, touched),
      history.keep(look).catch(giveUpHistory),
    );
    const skip = (paths: Raw[], reason: string): Skipped[] => paths.map((path) => ({ path: toText(path), reason }));
    const unchangedSubmodules = kept.details.submodules.filter((path) => !status.changedSubmodules.includes(path));
    const allSkipped = skipped.concat(
      skip(status.nested.filter(isUsers), 'it is a repository of its own'),
      skip(status.changedSubmodules, 'it is a submodule with changes of its own'),
      skip(await checkout.unpushedAmong(unchangedSubmodules), 'it is a submodule with commits that no remote has'),
      skip(secretStashes, 'it holds an untracked file that looks like a secret'),
      skip(look.unreadableFolders, SKIP.unreadable),
      [...work.skipped].sort().flatMap(([path, reason]) => skip([path], reason)),
    );

    const details: Details = { ...kept.details, work: work.tree, permissions: work.permissions };
    const detailsJson = JSON.stringify(details);
    const changes = [...status.changes, ...untracked.map((path) => ({ path, status: '??' }))].filter(
      ({ path }) => !work.skipped.has(path),
    );
    // With `changes`, since a file that was edited just after `git status` is in the tree and not yet in that list.
    const fingerprint = digest(detailsJson, JSON.stringify([changes, allSkipped, kept.unpushedCommits]));
    if (fingerprint === request.previous?.fingerprint) return { snapshot: null, settings: look.settings };

    const summary: Summary = {
      id: `w${randomBytes(6).toString('hex')}`,
      worktreeId: this.worktreeId,
      seq: (request.previous?.seq ?? 0) + 1,
      machine: origin.machine,
      machineName: origin.machineName,
      path: checkout.path,
      createdAt: new Date().toISOString(),
      reason: request.reason,
      head: details.head,
      branch: status.branch && toText(status.branch),
      changedFiles: changes.length,
      changes: changes
        .slice(0, MAX_LISTED_FILES)
        .map(({ path, status: letters }) => ({ path: toText(path), status: letters })),
      unpushedCommits: kept.unpushedCommits,
      skippedFiles: allSkipped.length,
      skipped: allSkipped.slice(0, MAX_LISTED_FILES),
      fingerprint,
    };
    const entries: Entry[] = [
      { path: 'work', tree: details.work },
      ...(details.index ? [{ path: 'index', tree: details.index }] : []),
      ...conflictEntries(details.conflicts),
      { path: 'summary.json', content: Buffer.from(JSON.stringify(summary, null, 1)) },
      { path: 'git.json', content: Buffer.from(detailsJson) },
    ];
    const message = `${origin.machineName}:${checkout.path} (${request.reason})\n`;
    const commit = await vault.commit(snapshotRef(summary), { message, parents: kept.parents }, entries);
    return { snapshot: { summary, commit }, settings: look.settings };
  }

  /** A lock that a crash left is cleared. For the last try our index goes too, in case it is what is wrong. */
  async #prepare(afresh: boolean): Promise<{ workTree: WorkTree; history: History }> {
    const { checkout, vault, options } = this;
    const [indexFile, stagedFile] = [this.#indexFile, `${this.#indexFile}-staged`];
    await vault.create(checkout.format);
    await runAt(vault.git.place, [
      'rm',
      '-f',
      `${indexFile}.lock`,
      `${stagedFile}.lock`,
      ...(afresh ? [indexFile] : []),
    ]);
    return {
      workTree: new WorkTree(vault.git.with({ workTree: checkout.path, indexFile }), checkout),
      history: new History(checkout, vault, { indexFile: stagedFile, borrows: options.borrows }),
    };
  }
}

/** No tree can hold the sides of a conflict, so they are kept alive under their ids. */
function conflictEntries(conflicts: Raw[]): Entry[] {
  return conflicts.flatMap((line) => {
    const [mode, blob = ''] = line.split(' ');
    return mode === SUBMODULE_MODE ? [] : { path: `conflicts/${blob}`, blob };
  });
}

/** Like `Promise.all`, but a failure waits for the other, so that the next try does not run beside it. */
async function both<A, B>(a: Promise<A>, b: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([a, b]);
  return [await a, await b];
}
