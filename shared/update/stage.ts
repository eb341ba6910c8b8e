import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OverdeckError } from '../contract/errors.ts';
import { findProgram } from '../exec/find-program.ts';
import { run } from '../exec/run.ts';
import type { Home } from '../home/paths.ts';
import { isUpgrade } from '../release/version.ts';
import { type Attempt, lockUpdates, saveAttempt } from './attempt.ts';
import type { Release } from './manifest.ts';
import { providePackages } from './packages.ts';
import { isDevelopmentBuild, VERSION } from './this-copy.ts';
import { tryCopy } from './trial.ts';

/** A signature never expires, so whoever serves a channel could otherwise bring back a release with a known flaw. */
export function requireUpgrade({ version }: Release): void {
  if (isDevelopmentBuild()) throw new OverdeckError('FAILED', 'this is a development build, which is never replaced.');
  if (!isUpgrade(VERSION, version))
    throw new OverdeckError('FAILED', `the release ${version} is no newer than ${VERSION}, which runs here.`);
}

/** Unpacks a verified bundle and tries it. The attempt that it saves asks the supervisor to switch. */
export async function stage(
  home: Home,
  release: Release,
  bundle: Buffer,
  say: (step: string) => void,
): Promise<Attempt> {
  requireUpgrade(release);
  const { version } = release;
  const lock = lockUpdates(home);
  let folder: string | undefined;
  try {
    mkdirSync(home.app, { recursive: true });
    folder = realpathSync(mkdtempSync(join(home.app, `${version}-`)));
    await unpack(bundle, folder);
    await providePackages(folder, release, say);
    say(`Trying ${version} in an empty home`);
    await tryCopy(folder, version, home);
    const attempt: Attempt = { version, folder, status: 'staged' };
    saveAttempt(home, attempt);
    return attempt;
  } catch (error) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    throw error;
  } finally {
    lock.release();
  }
}

async function unpack(bundle: Buffer, folder: string): Promise<void> {
  const file = join(folder, 'bundle.tgz');
  writeFileSync(file, bundle);
  await run(findProgram('tar') ?? 'tar', ['-xzof', file, '--strip-components=1'], { cwd: folder, timeoutMs: 60_000 });
  rmSync(file);
}
