// How one supervisor makes way for that of a new release. The new one commits the update once it has come up. Until then,
// the next start of the old one undoes it, so a failed start and a power cut take the same path.
import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { followFile } from '#shared/home/follow.ts';
import type { Logger } from '#shared/home/log.ts';
import type { Home } from '#shared/home/paths.ts';
import { isUpgrade } from '#shared/release/version.ts';
import type { Lock } from '#shared/store/lock.ts';
import { Wakeup } from '#shared/time/wakeup.ts';
import { type Attempt, hasEnded, isSwitching, lastAttempt, lockUpdates, saveAttempt } from '#shared/update/attempt.ts';
import { currentCopy, makeCurrent } from '#shared/update/copies.ts';
import { ROOT, VERSION } from '#shared/update/this-copy.ts';
import type { Child } from '../child.ts';
import { SILENT, superviseDetached, type UpOptions } from '../detach.ts';
import { endRecordedProcesses, listProcesses } from '../status-file.ts';
import { backUpData, dropBackup, restoreMigrated } from './backup.ts';

export const SUCCESSOR_TIMEOUT_MS = 4 * 60_000;
const PROBATION_MS = 3000;
const ATTEND_INTERVAL_MS = 1000;

/** A staged release, with the lock that is held until its supervisor is up or has failed. */
export interface Switch {
  attempt: Attempt;
  lock: Lock;
}

/** Resolves once a newer release is staged, and never after `signal`. */
export function nextSwitch(home: Home, log: Logger, signal: AbortSignal): Promise<Switch> {
  return new Promise((resolve) => {
    const look = (): void => {
      try {
        const attempt = lastAttempt(home);
        if (attempt?.status !== 'staged' || !isUpgrade(VERSION, attempt.version)) return;
        resolve({ attempt, lock: lockUpdates(home) });
        watcher.close();
      } catch (error) {
        log.error(`cannot take the staged release: ${messageOf(error)}`);
      }
    };
    const watcher = followFile(home.updateAttempt, look);
    signal.addEventListener('abort', () => watcher.close());
    look();
  });
}

/** Starts the new supervisor, once all of ours has stopped. False if it did not come up, and then none of it runs. */
export async function handOver(home: Home, staged: Attempt, options: UpOptions): Promise<boolean> {
  let attempt = staged;
  try {
    await backUpData(home);
    attempt = { ...staged, status: 'switching' };
    saveAttempt(home, attempt);
    const start = { root: attempt.folder, timeoutMs: SUCCESSOR_TIMEOUT_MS };
    await superviseDetached(options, SILENT, start);
    return true;
  } catch (error) {
    await endRecordedProcesses(home);
    // A full disk may be why it failed, so the room comes first.
    if (attempt === staged) dropBackup(home);
    const latest = lastAttempt(home) ?? attempt;
    saveAttempt(home, {
      ...latest,
      status: latest.status === 'staged' ? 'undone' : latest.status,
      reason: messageOf(error),
    });
    return false;
  }
}

/** Keeps a third supervisor out of the gap between two. */
export function requireNoSwitch(home: Home): void {
  if (lastAttempt(home)?.folder !== ROOT && isSwitching(home))
    throw new OverdeckError('CONFLICT', `Overdeck is being updated in ${home.root}, and starts again by itself.`);
}

/** Before the services start: undoes an update that was begun and never committed. */
export function undoFailedUpdate(home: Home, log: Logger): void {
  const attempt = lastAttempt(home);
  if (attempt?.status !== 'switching' || attempt.folder === ROOT) return;
  const restored = restoreMigrated(home);
  const { version, folder, reason = 'it was interrupted' } = attempt;
  rmSync(folder, { recursive: true, force: true });
  saveAttempt(home, { ...attempt, status: 'undone', reason });
  dropBackup(home);
  log.error({ restored }, `went back to ${VERSION}, because ${version} did not come up: ${reason}`);
}

/** After the services have started: if this is the new release, commits it once they have lasted a moment. */
export async function passProbation(home: Home, children: Child[]): Promise<void> {
  const attempt = lastAttempt(home);
  if (!attempt || hasEnded(attempt) || attempt.folder !== ROOT) return;
  await sleep(PROBATION_MS);
  const failed = children.find(({ process, restarts }) => process === null || restarts > 0);
  if (failed) throw new OverdeckError('FAILED', `${failed.spec.name} ended right after it had started`);
  commit(home, attempt);
}

export function commit(home: Home, attempt: Attempt): void {
  // A command that is still running may yet load a part of the copy that it began with.
  makeCurrent(home, attempt.folder, currentCopy(home));
  saveAttempt(home, { ...attempt, status: 'done' });
  dropBackup(home);
}

/** A terminal or a service manager waits on this process. So it stays for as long as any successor runs, and passes on a stop. */
export async function attendSuccessors(home: Home, stopping: AbortSignal): Promise<void> {
  for (let misses = 0; misses < 2; ) {
    await new Wakeup().next(ATTEND_INTERVAL_MS, stopping);
    if (stopping.aborted) return void (await endRecordedProcesses(home));
    misses = listProcesses(home).length > 0 || isSwitching(home) ? 0 : misses + 1;
  }
  if (!existsSync(home.stoppedMark)) throw new OverdeckError('FAILED', 'the supervisor has ended. See `odctl logs`.');
}
