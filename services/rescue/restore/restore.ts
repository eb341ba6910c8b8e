import { randomBytes } from 'node:crypto';
import { mkdir, readdir, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { hasErrno, messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { Git } from '../git/git.ts';
import { localPlace } from '../git/local-place.ts';
import { formatOf, NOTHING } from '../git/objects.ts';
import { type Raw, toText } from '../git/raw.ts';
import { Checkout } from '../snapshot/checkout.ts';
import { type Details, readSnapshot, WORKTREE_FILES } from '../snapshot/format.ts';
import type { Repository } from '../vault/repository.ts';
import { resetPermissions, restoreFiles } from './files.ts';
import { restoreIndex, setRefs, writeGitFiles } from './git-state.ts';
import { keepIgnored, untrackedIn } from './ignored.ts';

/** A snapshot in a vault on this machine. */
export interface Stored {
  vault: Repository;
  commit: string;
}

export async function isFree(folder: string): Promise<boolean> {
  return readdir(folder).then(
    (names) => names.length === 0,
    (error: unknown) => hasErrno(error, 'ENOENT'),
  );
}

/** `hint` ends the message for a folder that is not empty. */
export async function requireFree(folder: string, hint: string): Promise<void> {
  const names = await readdir(folder).catch((error: unknown) => {
    if (hasErrno(error, 'ENOENT')) return [];
    throw new OverdeckError('CONFLICT', `${folder} cannot be made a directory: ${messageOf(error)}`);
  });
  if (names.length > 0) throw new OverdeckError('CONFLICT', `${folder} is not empty. Name a new directory ${hint}.`);
}

/** Makes a clone of its own at `path`, which appears whole or not at all. */
export async function restoreAnew({ vault, commit }: Stored, path: string): Promise<void> {
  await requireFree(path, 'with --to, or add --in-place to restore over it');
  const folder = await realpath(path).catch(() => path);
  const { details } = await readSnapshot(vault, commit);
  const stage = join(dirname(folder), `.${basename(folder).slice(0, 100)}.restoring-${randomBytes(4).toString('hex')}`);
  try {
    await mkdir(stage, { recursive: true });
    await new Git(localPlace).run(['init', '-q', '--template=', `--object-format=${formatOf(commit)}`, stage]);
    const checkout = await Checkout.find(localPlace, stage);
    const { git } = checkout;
    await checkout.unpack(await vault.pack([commit], NOTHING));
    await setRefs(git, details.refs);
    await pointHead(git, details.branch, details.head);
    await restoreIndex(checkout, details);
    for (const setting of details.settings) await git.run(['config', '--add', '--', ...setting.map(toText)]);
    await writeGitFiles(checkout.gitDir, details.files);
    await restoreFiles(vault, stage, details);
    await rename(stage, folder);
  } catch (error) {
    await rm(stage, { recursive: true, force: true });
    throw error;
  }
}

/**
 * Turns a checkout from `current`, a snapshot just taken of it, into `wanted`. Its settings, its stash and its other
 * branches stay as they are. Returns what the user should know.
 */
export async function restoreInPlace(checkout: Checkout, wanted: Stored, current: Stored): Promise<string[]> {
  const { git } = checkout;
  const [{ details, summary }, now] = [
    await readSnapshot(wanted.vault, wanted.commit),
    await readSnapshot(current.vault, current.commit),
  ];
  if (details.index === null || now.details.index === null || formatOf(wanted.commit) !== checkout.format)
    throw new OverdeckError(
      'CONFLICT',
      'that snapshot cannot be put in place of this repository. Restore it to a new directory.',
    );
  const tips = now.details.refs.map(([, oid]) => oid);
  await checkout.unpack(await wanted.vault.pack([wanted.commit], { tips, shallow: await checkout.shallow() }));
  if (wanted.vault.folder !== current.vault.folder)
    await current.vault.unpack(await wanted.vault.pack([details.work], NOTHING));

  // What the snapshot left out, it says nothing about.
  const left = summary.skipped.map(({ path }) => path);
  const spare = (path: Raw): boolean => left.some((name) => `${toText(path)}/`.startsWith(`${name}/`));
  const untracked = await untrackedIn(checkout);
  await restoreFiles(current.vault, checkout.path, details, { tree: now.details.work, spare });
  await resetPermissions(checkout.path, now.details, details);
  await restoreIndex(checkout, details);
  for (const name of WORKTREE_FILES) await rm(join(checkout.gitDir, name), { recursive: true, force: true });
  await writeGitFiles(
    checkout.gitDir,
    details.files.filter(([name]) => WORKTREE_FILES.some((own) => name.startsWith(own))),
  );
  const notes = await moveHead(git, details, now.details);
  const kept = await Promise.all([details.work, now.details.work].map((tree) => current.vault.pathsIn(tree)));
  return [...notes, ...(await keepIgnored(checkout, [...untracked, ...kept.flat()]))];
}

/** Only the branch that was checked out is ever moved, since the snapshot just taken holds where it was. */
async function moveHead(git: Git, { branch, head }: Details, before: Details): Promise<string[]> {
  const tip = branch && (await git.word(['rev-parse', '-q', '--verify', toText(branch)], { alsoFine: 1 }));
  const elsewhere =
    branch !== before.branch && (await git.run(['worktree', 'list', '--porcelain'])).includes(`\nbranch ${branch}\n`);
  if (branch && branch !== before.branch && (elsewhere || (tip && tip !== head))) {
    await pointHead(git, null, head ?? before.head);
    return [`HEAD is detached, because ${toText(branch)} has moved on or is checked out elsewhere.`];
  }
  if (branch && head) await setRefs(git, [[branch, head]]);
  else if (branch && tip) await git.run(['update-ref', '-d', toText(branch)]);
  await pointHead(git, branch, head);
  return [];
}

async function pointHead(git: Git, branch: Raw | null, head: string | null): Promise<void> {
  if (branch) await git.run(['symbolic-ref', 'HEAD', toText(branch)]);
  else if (head) await setRefs(git, [['HEAD', head]]);
}
