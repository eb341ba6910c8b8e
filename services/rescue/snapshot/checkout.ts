import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { Git } from '../git/git.ts';
import { Objects } from '../git/objects.ts';
import type { Place } from '../git/place.ts';
import { items, type Raw, toText } from '../git/raw.ts';
import { LISTING_ARGS, parseStatus, STATUS_ARGS, type Status } from '../git/status.ts';
import { CLONE_FILES, WORKTREE_FILES } from './format.ts';

/** What a look at a checkout finds. */
export interface Look {
  status: Status;
  /** The output of `git ls-files`, which is parsed only when it has changed. */
  listing: Raw;
  settings: [Raw, Raw][];
  refs: { name: Raw; oid: string; upstream: Raw }[];
  files: Record<string, Raw>;
  unreadableFolders: Raw[];
}

/** One worktree of a user's repository. Everything here only reads. */
export class Checkout extends Objects {
  private constructor(
    place: Place,
    readonly path: string,
    readonly gitDir: string,
    commonDir: string,
    readonly format: string,
  ) {
    super(new Git(place, { gitDir, workTree: path }), commonDir);
  }

  /** The checkout that `folder` lies in. `NOT_FOUND` if it lies in none. */
  static async find(place: Place, folder: string): Promise<Checkout> {
    const ask = ['--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir', '--show-object-format'];
    const output = await new Git(place).run(['-C', folder, 'rev-parse', ...ask]).catch((error: unknown) => {
      const problem = messageOf(error);
      if (/cannot change to/.test(problem)) throw new OverdeckError('NOT_FOUND', `${folder} is not a directory.`);
      if (!/not a git repository|must be run in a work tree/.test(problem)) throw error;
      throw new OverdeckError('NOT_FOUND', `${folder} is not in a git repository. Run \`git init\` there.`);
    });
    const [path = '', gitDir = '', commonDir = '', format, ...more] = items(toText(output), '\n');
    if (!format || more.length > 0)
      throw new OverdeckError('FAILED', `the path of ${folder} has a line break. Rename it.`);
    return new Checkout(place, path, gitDir, commonDir, format);
  }

  /** The other branches and the stash belong to the clone, and are kept with this worktree alone. */
  get isMain(): boolean {
    return this.gitDir === this.folder;
  }

  worktreeId(machine: string): string {
    return worktreeIdOf(machine, this.path);
  }

  /** Where its snapshots are in a vault. The worktrees of a clone share one repository. */
  repositoryName(machine: string): string {
    const name = posix
      .basename(this.folder.replace(/\/?\.git$/, ''))
      .replace(/\W+/g, '-')
      .replace(/^-/, '');
    return `${machine}/${name.slice(0, 40) || 'repository'}-${digest(this.folder, this.format).slice(0, 8)}.git`;
  }

  /** `withUntracked` is false where the untracked files are not worth a walk. */
  async look({ withUntracked }: { withUntracked: boolean }): Promise<Look> {
    const { git } = this;
    const settings = items(await git.run(['config', '-z', '--list'])).map((line): [Raw, Raw] => {
      const [, key = '', value = 'true'] = /^([^\n]*)(?:\n(.*))?$/s.exec(line) ?? [];
      return [key, value];
    });
    // A filter is the user's program, and may be slow, fail or write. Without it, a file may merely count as changed.
    const filters = new Set(settings.flatMap(([key]) => /^filter\.[^=]+(?=\.\w+$)/.exec(toText(key)) ?? []));
    const config = [...filters].flatMap((filter) => [
      `${filter}.clean=`,
      `${filter}.process=`,
      `${filter}.required=false`,
    ]);
    const [status, listing, refs, own, shared] = await Promise.all([
      git.with({ config }).call(['status', ...STATUS_ARGS, `--untracked-files=${withUntracked ? 'all' : 'no'}`]),
      git.run(['ls-files', ...LISTING_ARGS]),
      git.run([
        'for-each-ref',
        '--format=%(refname) %(objectname) %(upstream)',
        'refs/heads',
        'refs/remotes',
        'refs/stash',
      ]),
      git.place.read(this.gitDir, WORKTREE_FILES),
      git.place.read(this.folder, CLONE_FILES),
    ]);
    return {
      status: await this.#settleIntents(parseStatus(status.output)),
      listing,
      settings,
      refs: items(refs, '\n').map((line) => {
        const [name = '', oid = '', upstream = ''] = line.split(' ');
        return { name, oid, upstream };
      }),
      files: { ...own, ...shared },
      unreadableFolders: [...status.warnings.matchAll(/could not open directory '(.*?)\/?': /gs)].map(
        ([, name = '']) => name,
      ),
    };
  }

  /** Those of the submodules that are checked out with commits, or a stash, that none of their remotes has. */
  async unpushedAmong(submodules: Raw[]): Promise<Raw[]> {
    const { place } = this.git;
    const found = await place.inspect(
      this.path,
      submodules.map((path) => `${path}/.git`),
    );
    const unpushed: Raw[] = [];
    for (const path of submodules.filter((_, index) => found[index]?.kind !== 'absent')) {
      const git = new Git(place, { gitDir: `${this.path}/${toText(path)}/.git` });
      const ask = ['rev-list', '-1', 'HEAD', '--branches', '--glob=refs/stas[h]', '--not', '--remotes', '--tags'];
      if (await git.word(ask).catch(() => 'unknown')) unpushed.push(path);
    }
    return unpushed;
  }

  async ignores(folder: string): Promise<boolean> {
    return (await this.git.run(['check-ignore', '--', `${folder}/`], { alsoFine: 1 })) !== '';
  }

  async #settleIntents(status: Status): Promise<Status> {
    if (status.deletedEmpty.length === 0) return status;
    const committed = new Set(status.head ? await this.pathsIn(status.head) : []);
    return {
      ...status,
      intentToAdd: [...status.intentToAdd, ...status.deletedEmpty.filter((path) => !committed.has(path))],
    };
  }
}

export function worktreeIdOf(machine: string, path: string): string {
  return `t${digest(machine, path).slice(0, 12)}`;
}

/** A setting that is on unless the repository turns it off, in any of git's spellings. */
export function isAllowed({ settings }: Pick<Look, 'settings'>, key: string): boolean {
  return !/^(false|no|off|0|)$/i.test(settings.findLast(([name]) => name === key)?.[1] ?? 'true');
}

export function digest(...parts: string[]): string {
  return createHash('sha256').update(parts.join('\0')).digest('hex');
}
