import { useEffect } from 'react';
import { create } from 'zustand';
import type { Risk, WorktreeView } from '#shared/contract/wip.ts';
import { client } from '../link/client.ts';
import { useQuery } from '../link/use-query.ts';
import { useRound } from '../link/use-round.ts';

const REFRESH_MS = 4000;

interface Rescue {
  /** Null until the first answer. */
  worktrees: WorktreeView[] | null;
  risks: Risk[];
  error?: string;
  refreshes: number;
}

export const useRescue = create<Rescue>(() => ({ worktrees: null, risks: [], refreshes: 0 }));

/** Keeps `useRescue` up to date. The app calls it once, and draws nothing for it. */
export function FollowRescue(): null {
  const version = `${useRound(REFRESH_MS)} ${useRescue(({ refreshes }) => refreshes)}`;
  const { data, error } = useQuery(
    () => Promise.all([client.wip.worktrees.query(), client.wip.atRisk.query()]),
    version,
  );
  useEffect(() => useRescue.setState({ error, ...(data && { worktrees: data[0], risks: data[1] }) }), [data, error]);
  return null;
}

export function refreshRescue(): void {
  useRescue.setState(({ refreshes }) => ({ refreshes: refreshes + 1 }));
}

/** The one that a session works in. */
export function useWorktreeOf({ id, machine }: { id: string; machine: string }): WorktreeView | undefined {
  return useRescue(({ worktrees }) =>
    worktrees?.find((worktree) => worktree.machine === machine && worktree.sessions.includes(id)),
  );
}

export function rescueHash(...ids: [worktreeId: string, snapshotId?: string]): string {
  return ['#/rescue', ...ids].join('/');
}
