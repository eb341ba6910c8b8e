import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';

const TETHER = 'exec 3<&0; { read -r _ <&3; kill 0; } >/dev/null 2>&1 & exec "$@" 3<&- </dev/null';

/**
 * Runs a program beside a watcher that waits on our end of a pipe. The kernel closes that pipe when we die,
 * by SIGKILL too, and the watcher then ends the process group. So there are no orphans, whatever the program.
 */
export function spawnTethered(
  name: string,
  command: string[],
  options: SpawnOptionsWithoutStdio = {},
): ChildProcessWithoutNullStreams {
  return spawn('/bin/sh', ['-c', TETHER, name, ...command], { cwd: '/', ...options, detached: true });
}
