// The copies of Overdeck in a home's `app` folder, which updates and hubs put there. A link names the one in use.
import { lstatSync, readdirSync, realpathSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Home } from '../home/paths.ts';
import { isUpgrade } from '../release/version.ts';
import { hasDevelopmentMark, readPackageFile } from './layout.ts';

/** Moves the link in one step, and removes every other copy that is not `spared`. */
export function makeCurrent(home: Home, copy: string, spared: string | null = null): void {
  const kept = [home.currentCopy, copy, spared ?? copy].map((path) => basename(path));
  const staged = `${home.currentCopy}.new`;
  rmSync(staged, { force: true });
  symlinkSync(basename(copy), staged);
  renameSync(staged, home.currentCopy);
  for (const name of readdirSync(home.app))
    if (!kept.includes(name)) rmSync(join(home.app, name), { recursive: true, force: true });
}

/** Where several services can write to one home, none of them must get to choose the code that the others run. */
export function isPinned(): boolean {
  return Boolean(process.env.ODCTL_PINNED);
}

/** The copy that is to run in place of the one at `root`, if an update has outdated that one. */
export function successorOf(root: string, home: Home): string | null {
  const current = currentCopy(home);
  if (!current || isPinned() || dirname(current) === dirname(root) || hasDevelopmentMark(root)) return null;
  return isUpgrade(readPackageFile(root).version, readPackageFile(current).version) ? current : null;
}

export function currentCopy({ currentCopy: link }: Home): string | null {
  try {
    // Under sudo the home may be another user's, whose code must not run as root.
    return lstatSync(link).uid === process.getuid?.() ? realpathSync(link) : null;
  } catch {
    return null;
  }
}
