import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { hasErrno, messageOf, OverdeckError, toOverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Whereabouts } from '#shared/contract/traveller.ts';
import type { Logger } from '#shared/home/log.ts';
import { atMost, Rounds } from '#shared/time/rounds.ts';
import type { Peers } from '../peers.ts';
import type { Checkout } from '../snapshot/checkout.ts';
import type { WorktreeRecord } from '../store/schema.ts';
import { storeConversation } from '../vault/conversation.ts';
import type { Keeper, Saved } from './keeper.ts';

const SWEEP = { everyMs: 60_000, firstMs: 5000 };

/** A worktree that takes longer goes on by itself, and the sweep moves to the next. */
const PATIENCE_MS = 5000;
const COPY_TRIES = 3;

/** A path as a user gives it for some machine: absolute, or from the home there. */
export function fromHome(path: string): string {
  return resolve(homedir(), path.replace(/^~(?=\/|$)/, '.'));
}

export interface SavedSession extends Saved {
  session: Whereabouts;
  /** The checkouts that it has worked in and left. */
  elsewhere: Saved[];
}

/** Decides what is saved on this machine: every session's repository with its conversation, and those that are watched. */
export class Watch {
  readonly sweeps: Rounds;

  constructor(
    private readonly keeper: Keeper,
    private readonly peers: Peers,
    private readonly log: Logger,
  ) {
    const onError = (error: unknown): void => log.warn(`could not look for unsaved work: ${messageOf(error)}`);
    this.sweeps = new Rounds({ ...SWEEP, job: () => this.#sweep(), onError });
  }

  async watch(folder: string): Promise<Saved> {
    const { catalog } = this.keeper.vault;
    const checkout = await this.#locateAfresh(folder);
    const worktree = this.keeper.identify(checkout);
    if (this.#own().filter(({ watched }) => watched).length >= LIMITS.watchedWorktrees)
      throw new OverdeckError('TOO_LARGE', `a machine watches at most ${LIMITS.watchedWorktrees} repositories.`);
    catalog.store.transaction(() => {
      if (!catalog.worktree(worktree.id)?.watched) catalog.announce('wip.watched', worktree, {});
      catalog.saveWorktree(worktree, { watched: true });
    });
    return this.saveFolder(folder, 'asked');
  }

  /** It works for a folder that has gone, too. */
  async unwatch(folder: string): Promise<WorktreeRecord> {
    const { catalog } = this.keeper.vault;
    const top = (await this.#locateAfresh(folder).catch(() => null))?.path;
    const worktree = this.#own().find(({ path, watched }) => watched && (path === folder || path === top));
    if (!worktree) throw new OverdeckError('NOT_FOUND', `${folder} is not watched. See \`odctl wip status\`.`);
    catalog.store.transaction(() => {
      catalog.saveWorktree(worktree, { watched: false, problem: null });
      catalog.announce('wip.unwatched', worktree, {});
    });
    return worktree;
  }

  /** With the conversations of the sessions that work there. */
  async saveFolder(folder: string, reason: string): Promise<Saved> {
    const saved = await this.keeper.save(await this.#locateAfresh(folder), reason);
    const ids = this.keeper.vault.catalog.worktree(saved.snapshot.worktreeId)?.sessions ?? [];
    const sessions = ids.length > 0 ? await this.peers.sessions().whereabouts.query({}) : [];
    for (const session of sessions)
      if (ids.includes(session.traveller.id))
        await this.#keepConversation(saved, session).catch((error) => this.#report(session, error));
    return saved;
  }

  /** `NOT_FOUND` if the session is not in a repository. */
  async saveSession(reference: string, reason: string): Promise<SavedSession> {
    const session = await this.#whereaboutsOf(reference);
    const { id } = session.traveller;
    let checkout: Checkout | undefined;
    let saved: Saved;
    let elsewhere: Saved[] = [];
    try {
      checkout = await this.#checkoutOf(session);
      this.#attach(checkout, [id]);
      saved = await this.keeper.save(checkout, reason);
    } finally {
      elsewhere = await this.#saveLeft(id, checkout, reason);
    }
    await this.#keepConversation(saved, session).catch((error: unknown) => {
      // Only a move cannot do without the conversation.
      if (reason === 'move') throw error;
      this.#report(session, error);
    });
    return { ...saved, session, elsewhere };
  }

  /** Saves a folder that the session has gone into, and goes on saving it for as long as both exist. */
  async enter(reference: string, folder: string): Promise<Saved & { session: Whereabouts }> {
    const session = await this.#whereaboutsOf(reference);
    const checkout = await this.#locateAfresh(folder);
    this.#attach(checkout, [session.traveller.id]);
    return { ...(await this.keeper.save(checkout, 'folder change')), session };
  }

  /** For a session that is no longer on this machine. Its snapshots stay. */
  async forgetSession(sessionId: string): Promise<void> {
    const { vault, origin } = this.keeper;
    for (const worktree of this.#own().filter(({ sessions }) => sessions.includes(sessionId)))
      vault.catalog.saveWorktree(worktree, { sessions: worktree.sessions.filter((id) => id !== sessionId) });
    for (const record of vault.catalog.conversations(sessionId))
      if (record.copy.machine === origin.machine)
        await vault.lanes.run(record.repository, () => vault.dropConversation(record));
  }

  #own(): WorktreeRecord[] {
    return this.keeper.vault.catalog.worktrees(this.keeper.origin.machine);
  }

  async #whereaboutsOf(session: string, withFiles = false): Promise<Whereabouts> {
    const [found] = (await this.peers.sessions().whereabouts.query({ session, withFiles })) as [Whereabouts];
    return found;
  }

  #attach(checkout: Checkout, sessionIds: string[]): void {
    const { catalog } = this.keeper.vault;
    const worktree = this.keeper.identify(checkout);
    const known = catalog.worktree(worktree.id)?.sessions ?? [];
    if (sessionIds.some((id) => !known.includes(id)))
      catalog.saveWorktree(worktree, { sessions: [...new Set([...known, ...sessionIds])] });
  }

  /** The other checkouts that a session has worked in. It lets go of those that have been deleted. */
  #leftBy(sessionId: string, current: Checkout | undefined): WorktreeRecord[] {
    const left = this.#own().filter(({ sessions, path }) => sessions.includes(sessionId) && path !== current?.path);
    for (const worktree of current ? left.filter(isDeleted) : [])
      this.keeper.vault.catalog.saveWorktree(worktree, {
        sessions: worktree.sessions.filter((id) => id !== sessionId),
      });
    return left.filter((worktree) => !isDeleted(worktree));
  }

  /** A failure is noted on its worktree, and holds up no other. */
  async #saveLeft(sessionId: string, current: Checkout | undefined, reason: string): Promise<Saved[]> {
    const saves = this.#leftBy(sessionId, current).map(async (worktree) =>
      this.keeper.save(await this.#locateKnown(worktree), reason),
    );
    return (await Promise.allSettled(saves)).flatMap((save) => (save.status === 'fulfilled' ? save.value : []));
  }

  /** If the session's folder has been renamed or deleted, or is in no repository, it is a checkout that the session was in. */
  async #checkoutOf({ cwd, traveller }: Whereabouts): Promise<Checkout> {
    if (!existsSync(cwd)) this.keeper.forgetFolder(cwd);
    return this.keeper.locate(cwd).catch((error: unknown) => {
      const all = this.#own().filter(({ sessions }) => sessions.includes(traveller.id));
      const known = all.find((worktree) => !isDeleted(worktree)) ?? all[0];
      if (!known) throw error;
      return this.#locateKnown(known);
    });
  }

  #locateKnown(worktree: WorktreeRecord): Promise<Checkout> {
    return this.keeper.locate(worktree.path).catch((error: unknown) => {
      this.keeper.noteProblem(worktree, error);
      throw error;
    });
  }

  #locateAfresh(folder: string): Promise<Checkout> {
    this.keeper.forgetFolder(folder);
    return this.keeper.locate(folder);
  }

  async #sweep(): Promise<void> {
    const { keeper } = this;
    const known = this.#own();
    keeper.keepOnly(new Set(known.flatMap(({ id, watched, sessions }) => (watched || sessions.length > 0 ? id : []))));
    const all = await this.peers.sessions().whereabouts.query({});
    for (const id of known.flatMap(({ sessions }) => sessions))
      if (!all.some(({ traveller }) => traveller.id === id)) await this.forgetSession(id);

    const due = new Map<string, { checkout: Checkout; sessions: Whereabouts[] }>();
    const include = (checkout: Checkout, sessions: Whereabouts[]): unknown =>
      due.set(checkout.path, { checkout, sessions: [...(due.get(checkout.path)?.sessions ?? []), ...sessions] });
    for (const worktree of known.filter(({ watched }) => watched))
      await atMost(
        PATIENCE_MS,
        this.#locateKnown(worktree).then((checkout) => include(checkout, [])),
      );
    for (const cwd of new Set(all.map((session) => session.cwd))) {
      const here = all.filter((session) => session.cwd === cwd) as [Whereabouts, ...Whereabouts[]];
      const included = this.#checkoutOf(here[0]).then((checkout) => include(checkout, here));
      await atMost(
        PATIENCE_MS,
        included.catch((error) => this.#report(here[0], error)),
      );
    }
    for (const { checkout, sessions } of [...due.values()])
      for (const worktree of sessions.flatMap(({ traveller }) => this.#leftBy(traveller.id, checkout)))
        await atMost(
          PATIENCE_MS,
          this.#locateKnown(worktree).then((left) => include(left, [])),
        );
    for (const { checkout, sessions } of due.values()) await atMost(PATIENCE_MS, this.#sweepOne(checkout, sessions));
  }

  async #sweepOne(checkout: Checkout, sessions: Whereabouts[]): Promise<void> {
    this.#attach(
      checkout,
      sessions.map(({ traveller }) => traveller.id),
    );
    const saved = await this.keeper.save(checkout, 'timer');
    for (const session of sessions)
      await this.#keepConversation(saved, session).catch((error) => this.#report(session, error));
  }

  /** An engine moves and replaces its files as it works, so one that was listed can be gone when it is read. */
  async #keepConversation(saved: Saved, session: Whereabouts): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#copyConversation(saved, session);
      } catch (error) {
        if (tries === COPY_TRIES || !hasErrno(error, 'ENOENT')) throw error;
      }
    }
  }

  async #copyConversation(
    { checkout, snapshot, mayCopyTranscripts }: Saved,
    { traveller: { id } }: Whereabouts,
  ): Promise<void> {
    const session = await this.#whereaboutsOf(id, true);
    // The copy names the checkout to go on in, so one that the session has left gets none.
    if ((await this.#checkoutOf(session)).path !== checkout.path) return;
    const { traveller, cwd, transcript, related } = session;
    const { vault, origin } = this.keeper;
    const { catalog } = vault;
    const { repository, worktreeId } = snapshot;
    const inside = (folder: string, path: string): string | null =>
      `${path}/`.startsWith(`${folder}/`) ? relative(folder, path) : null;
    const about = {
      traveller,
      machine: origin.machine,
      worktreeId,
      subfolder: inside(checkout.path, await realpath(cwd).catch(() => checkout.path)) ?? '',
      fromHome: inside(origin.ownHome ?? '', checkout.path) === null ? inside(origin.userHome, checkout.path) : null,
    };
    await vault.lanes.run(repository, async () => {
      const previous = catalog.conversations(traveller.id).find((record) => record.repository === repository);
      if (!mayCopyTranscripts && traveller.conversation) return previous && vault.dropConversation(previous);
      const stored = await storeConversation(
        vault.repository(repository),
        about,
        { transcript: traveller.conversation && transcript, related },
        previous,
      );
      if (!stored) return;
      catalog.store.transaction(() => {
        catalog.saveConversation({ ...stored, repository, sessionId: traveller.id, savedAt: new Date().toISOString() });
        catalog.announce('wip.conversation.saved', this.keeper.identify(checkout), {
          sessionId: traveller.id,
          bytes: stored.copy.transcript?.bytes ?? 0,
        });
      });
    });
  }

  /** Many sessions are in no repository, and that is no fault. */
  #report({ traveller }: Whereabouts, error: unknown): void {
    if (toOverdeckError(error).code !== 'NOT_FOUND')
      this.log.warn({ session: traveller.name }, `not saved: ${messageOf(error)}`);
  }
}

function isDeleted({ path }: WorktreeRecord): boolean {
  return !existsSync(join(path, '.git'));
}
