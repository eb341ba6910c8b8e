import { existsSync, realpathSync } from 'node:fs';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { findProgram } from './find-program.ts';
import { run } from './run.ts';

const LSOF_TIMEOUT_MS = 10_000;

/** The pid of a process that has one of these files open and whose name starts with `program`, or null. */
export async function findFileHolder(program: string, paths: string[]): Promise<number | null> {
  const files = paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  if (files.length === 0) return null;
  if (process.platform !== 'linux') {
    const args = ['-t', '-a', '-c', program, '--', ...files];
    const pids = await run(findProgram('lsof') ?? 'lsof', args, { timeoutMs: LSOF_TIMEOUT_MS, alsoFine: 1 });
    return Number.parseInt(pids, 10) || null;
  }
  // A process may end at any step, and those of other users cannot be looked into.
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    if (!(await readFile(`/proc/${pid}/comm`, 'utf8').catch(() => '')).startsWith(program)) continue;
    for (const fd of await readdir(`/proc/${pid}/fd`).catch(() => []))
      if (files.includes(await readlink(`/proc/${pid}/fd/${fd}`).catch(() => ''))) return Number(pid);
  }
  return null;
}
