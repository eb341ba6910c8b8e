import { existsSync } from 'node:fs';
import type { KeeperRouter } from '#services/rescue/local/router.ts';
import type { Bus } from '#shared/bus/connect.ts';
import { serviceClient } from '#shared/bus/rpc-link.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import type { SnapshotView } from '#shared/contract/wip.ts';
import type { Resident } from './resident.ts';
import type { Roster } from './roster.ts';
import type { Worktree } from './store/schema.ts';
import { removeWorktree } from './worktrees.ts';

const SNAPSHOT_TIMEOUT_MS = 40_000;

export interface Removed {
  /** The snapshot that holds its work. Null if it was in no repository, or none could be taken. */
  snapshotId: string | null;
  deletedWorktree: string | null;
}

/** Removes sessions, each after a snapshot. The only files that it deletes are a worktree that Overdeck made. */
export class Removal {
  constructor(private readonly parts: { roster: Roster; bus: Bus; machine: string }) {}

  async remove(
    resident: Resident,
    { keepWorktree }: { keepWorktree: boolean },
    signal?: AbortSignal,
  ): Promise<Removed> {
    const { id, worktree } = resident.session.record;
    await resident.stop(signal);
    const doomed = worktree && !keepWorktree && existsSync(worktree.path) ? worktree : null;
    const snapshot = doomed ? await this.#delete(resident, doomed) : await this.#snapshot(id).catch(() => null);
    await this.parts.roster.remove(resident);
    return { snapshotId: snapshot?.id ?? null, deletedWorktree: doomed?.path ?? null };
  }

  async #delete({ session }: Resident, worktree: Worktree): Promise<SnapshotView> {
    const { id, name } = session.record;
    try {
      const isInside = (folder: string): boolean => `${folder}/`.startsWith(`${worktree.path}/`);
      const lodger = this.parts.roster
        .all()
        .find(({ session: other }) => other.id !== id && [other.cwd, other.record.cwd].some(isInside));
      if (lodger) throw new Error(`${lodger.session.record.name} works in it too`);
      const snapshot = await this.#snapshot(id, worktree.path);
      const [skipped] = snapshot.skipped;
      if (snapshot.path !== worktree.path) throw new Error(`the snapshot is of ${snapshot.path}`);
      if (skipped) throw new Error(`no snapshot holds ${skipped.path}, as ${skipped.reason}`);
      await removeWorktree(worktree);
      return snapshot;
    } catch (error) {
      throw new OverdeckError(
        'CONFLICT',
        `${name} is stopped, but ${worktree.path} was not deleted: ${messageOf(error).replace(/\.$/, '')}. With --keep-worktree, only the session goes.`,
      );
    }
  }

  #snapshot(session: string, verify?: string): Promise<SnapshotView> {
    const { bus, machine } = this.parts;
    const caller = { name: 'sessions', scope: 'admin' } as const;
    const keeper = serviceClient<KeeperRouter>({
      bus,
      machine,
      service: 'keeper',
      caller,
      timeoutMs: SNAPSHOT_TIMEOUT_MS,
    });
    return keeper.saveSession.mutate({ session, reason: 'removal', verify });
  }
}
