import { readFile, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { atMost } from '#shared/time/rounds.ts';

const FRESH_MS = 3000;
const PATIENCE_MS = 200;

/** The git branch of each session's directory. It is read from `HEAD`, since running git for a thousand rows would not do. */
export class Branches {
  readonly #known = new Map<string, { branch: string | null; readAtMs: number; reading?: Promise<unknown> }>();

  /** As last read. */
  of(folder: string): string | null {
    return this.#known.get(folder)?.branch ?? null;
  }

  /** Reads those that are out of date, and forgets all others. It does not wait for a mount that hangs. */
  async refresh(folders: string[]): Promise<void> {
    const wanted = new Set(folders);
    for (const folder of this.#known.keys()) if (!wanted.has(folder)) this.#known.delete(folder);
    const reads = [...wanted].map((folder) => {
      const entry = this.#known.get(folder) ?? { branch: null, readAtMs: Number.NEGATIVE_INFINITY };
      if (performance.now() - entry.readAtMs < FRESH_MS) return entry.reading;
      // No second read starts while this one is out.
      this.#known.set(folder, Object.assign(entry, { readAtMs: Number.POSITIVE_INFINITY }));
      const read = readBranch(folder)
        .catch(() => null)
        .then((branch) => Object.assign(entry, { branch, readAtMs: performance.now() }));
      entry.reading = atMost(PATIENCE_MS, read);
      return entry.reading;
    });
    await Promise.all(reads);
  }
}

/** The branch's name, or the short hash of a detached HEAD. */
async function readBranch(folder: string): Promise<string | null> {
  const dotGit = join(folder, '.git');
  const found = await stat(dotGit).catch(() => null);
  if (!found) return dirname(folder) === folder ? null : readBranch(dirname(folder));
  // In a linked worktree or a submodule, .git is a file that names the real folder.
  const gitFolder = found.isFile() ? resolve(folder, (await firstLine(dotGit)).replace(/^gitdir: /, '')) : dotGit;
  // A repository that keeps its refs in a reftable has ".invalid" here.
  const [, branch, hash] =
    /^(?:ref: refs\/heads\/([^.].{0,199})|([0-9a-f]{7}))/.exec(await firstLine(join(gitFolder, 'HEAD'))) ?? [];
  return branch ?? hash ?? null;
}

async function firstLine(path: string): Promise<string> {
  return (await readFile(path, 'utf8')).split(/\r?\n/, 1)[0] ?? '';
}
