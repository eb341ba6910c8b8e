import { size } from '#shared/contract/fleet-text.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Git } from '../git/git.ts';
import type { FileInfo, Place } from '../git/place.ts';
import { ancestorsOf, items, list, type Raw } from '../git/raw.ts';
import { type IndexEntry, SUBMODULE_MODE } from '../git/status.ts';
import type { Checkout } from './checkout.ts';
import { hasSecretName, MAX_KEY_FILE_BYTES, PRIVATE_KEY } from './secrets.ts';

/** What a file gets from a checkout under the common umasks. */
const USUAL_PERMISSIONS = [0o644, 0o755, 0o664, 0o775];

export const SKIP = {
  secret: 'it looks like a secret',
  large: `it is over the limit of ${size(LIMITS.snapshotFileBytes)}`,
  tooMany: `the untracked files are over the limit of ${size(LIMITS.snapshotUntrackedBytes)} together`,
  unreadable: 'it cannot be read',
  special: 'it is neither a file nor a link',
  reserved: 'git does not allow its name',
};

export interface Captured {
  tree: string;
  permissions: [Raw, number][];
  skipped: Map<Raw, string>;
}

/**
 * The files of a worktree, byte for byte, as a tree in a vault. An index of our own remembers each file's stat,
 * so only those that changed are read. After a failure, make a new one.
 */
export class WorkTree {
  /** The paths in our index. Null until it has been read. */
  #held: Set<Raw> | null = null;
  readonly #untrackedSizes = new Map<Raw, number>();
  readonly #permissions = new Map<Raw, number>();
  /** Git compares times by the second, so it would miss a chmod that follows our look within one. These are looked at again. */
  #unsettled = new Set<Raw>();
  #tree: string | null = null;

  /** `git` has the vault's objects, the user's files and our index. */
  constructor(
    private readonly git: Git,
    private readonly checkout: Checkout,
  ) {}

  /** The held paths whose stat has changed. It is apart from `capture` so that it can run beside `git status`. */
  async touched(): Promise<Set<Raw>> {
    return new Set(items(await this.git.run(['diff-files', '--name-only', '-z'])));
  }

  async capture(tracked: Map<Raw, IndexEntry>, untrackedPaths: Raw[], touched: Set<Raw>): Promise<Captured> {
    const isFirst = this.#held === null;
    const held = this.#held ?? new Set(items(await this.git.run(['ls-files', '-z'])));
    const untracked = new Set(untrackedPaths);
    const isWanted = (path: Raw): boolean =>
      untracked.has(path) || (tracked.get(path)?.mode ?? SUBMODULE_MODE) !== SUBMODULE_MODE;
    const isStale = (path: Raw): boolean => touched.has(path) || !held.has(path);
    const isInDoubt = (path: Raw): boolean => isFirst || isStale(path) || this.#unsettled.has(path);
    for (const path of this.#untrackedSizes.keys())
      if (!untracked.has(path) || isInDoubt(path)) this.#untrackedSizes.delete(path);

    const candidates = untrackedPaths.filter((path) => !this.#untrackedSizes.has(path));
    for (const path of tracked.keys()) if (isInDoubt(path) && isWanted(path)) candidates.push(path);
    const found = await inspectWithoutLinks(this.git.place, this.checkout.path, candidates);
    const skipped = await this.#judge(found, tracked);

    const gone = new Set<Raw>();
    for (const path of held) if (!isWanted(path)) gone.add(path);
    const changed: Raw[] = [];
    this.#unsettled = new Set(
      [...found].flatMap(([path, info]) => (info.kind === 'file' && !info.isSettled ? path : [])),
    );
    for (const [path, info] of found) {
      const isKept = !skipped.has(path) && (info.kind === 'file' || info.kind === 'link');
      this.#permissions.delete(path);
      if (!isKept && held.has(path)) gone.add(path);
      if (isKept && isStale(path)) changed.push(path);
      if (isKept && info.kind === 'file' && !USUAL_PERMISSIONS.includes(info.permissions))
        this.#permissions.set(path, info.permissions);
    }

    // Git guards against an edit in the very second that it reads a file, but only in an index that already exists.
    if (isFirst && held.size === 0) await this.git.run(['read-tree', '--empty']);
    // No --remove: if a file vanishes meanwhile, this fails and nothing is written, and the caller starts again.
    if (gone.size > 0) await this.git.run(['update-index', '--force-remove', '-z', '--stdin'], { input: list(gone) });
    if (changed.length > 0)
      await this.git.run(['update-index', '--add', '--replace', '-z', '--stdin'], { input: list(changed) });
    if (this.#tree === null || gone.size + changed.length > 0) this.#tree = await this.git.word(['write-tree']);
    for (const path of gone) {
      held.delete(path);
      this.#permissions.delete(path);
    }
    for (const path of changed) held.add(path);
    this.#held = held;
    return { tree: this.#tree, permissions: [...this.#permissions].sort(), skipped };
  }

  /** The paths that are not to be kept, each with the reason. */
  async #judge(found: Map<Raw, FileInfo>, tracked: Map<Raw, IndexEntry>): Promise<Map<Raw, string>> {
    const skipped = new Map<Raw, string>();
    const untracked: { path: Raw; bytes: number; isFile: boolean }[] = [];
    for (const [path, info] of found) {
      if (info.kind === 'absent' || info.kind === 'folder') continue;
      const entry = tracked.get(path);
      const bytes = info.kind === 'file' ? info.size : 0;
      if (info.kind === 'unreadable' || info.kind === 'special') skipped.set(path, SKIP[info.kind]);
      else if (/(^|\/)\.git(\/|$)/i.test(path) || (info.kind === 'link' && /(^|\/)\.gitmodules$/i.test(path)))
        skipped.set(path, SKIP.reserved);
      else if (!entry && hasSecretName(path)) skipped.set(path, SKIP.secret);
      else if (bytes > LIMITS.snapshotFileBytes && !(await this.#isAsLargeAs(entry, bytes)))
        skipped.set(path, SKIP.large);
      else if (!entry) untracked.push({ path, bytes, isFile: info.kind === 'file' });
    }

    const small = untracked.flatMap(({ path, bytes, isFile }) => (isFile && bytes <= MAX_KEY_FILE_BYTES ? path : []));
    const keys = await this.git.place.search(this.checkout.path, small, PRIVATE_KEY);
    let total = [...this.#untrackedSizes.values()].reduce((sum, bytes) => sum + bytes, 0);
    // The smallest first, since what people write is small.
    for (const { path, bytes } of untracked.sort((a, b) => a.bytes - b.bytes)) {
      if (keys.has(path)) skipped.set(path, SKIP.secret);
      else if (total + bytes > LIMITS.snapshotUntrackedBytes) skipped.set(path, SKIP.tooMany);
      else {
        total += bytes;
        this.#untrackedSizes.set(path, bytes);
      }
    }
    return skipped;
  }

  /** A large file that git already holds at that size comes with the history anyway. */
  async #isAsLargeAs(entry: IndexEntry | undefined, bytes: number): Promise<boolean> {
    return entry !== undefined && Number(await this.checkout.git.word(['cat-file', '-s', entry.oid])) === bytes;
  }
}

/** To git, a path is absent if a folder on its way has become a link or a file. */
export async function inspectWithoutLinks(place: Place, top: string, paths: Raw[]): Promise<Map<Raw, FileInfo>> {
  const folders = [...new Set(paths.flatMap(ancestorsOf))];
  const kinds = await place.inspect(top, folders);
  const obstacles = new Map(
    folders.flatMap((folder, index) =>
      kinds[index]?.kind === 'folder' ? [] : [[folder, kinds[index]?.kind] as const],
    ),
  );
  const found = new Map<Raw, FileInfo>();
  const reachable: Raw[] = [];
  for (const path of paths) {
    const obstacle = obstacles.size > 0 && ancestorsOf(path).find((folder) => obstacles.has(folder));
    if (obstacle) found.set(path, { kind: obstacles.get(obstacle) === 'unreadable' ? 'unreadable' : 'absent' });
    else reachable.push(path);
  }
  const infos = await place.inspect(top, reachable);
  for (const [index, path] of reachable.entries()) found.set(path, infos[index] ?? { kind: 'unreadable' });
  return found;
}
