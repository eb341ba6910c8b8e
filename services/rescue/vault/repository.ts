import { Readable } from 'node:stream';
import { Git } from '../git/git.ts';
import { type Holdings, Objects, type Pack } from '../git/objects.ts';
import type { Place } from '../git/place.ts';
import { bytesOf, items, list } from '../git/raw.ts';
import { runAt } from '../git/run.ts';

/** A pack is made against this many of the newest refs. More would cost time and save little. */
const TIPS = 12;

/** This file outranks every .gitattributes, so that a file goes in and comes out as the very bytes that it was. */
const VERBATIM = '* -text -eol -filter -ident -working-tree-encoding -export-ignore -export-subst';

const CREATE = `umask 077
[ -s "$1/info/attributes" ] && exit
mkdir -p "$1/info" && git init -q --bare --template= --object-format="$2" "$1" && echo "$3" >"$1/info/attributes"`;

/** The user's own git settings do not apply in a vault. */
const ENV = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
const CONFIG = [
  'core.attributesFile=/dev/null',
  'core.fileMode=true',
  'core.symlinks=true',
  'core.ignoreCase=false',
  // Overdeck does not run on Windows, and this would refuse a name with a backslash.
  'core.protectNTFS=false',
  'core.fsync=objects,reference',
  'core.fsyncMethod=batch',
];

/** What a commit holds at a path: an object that is there already, or these bytes. */
export type Entry = { path: string } & ({ tree: string } | { blob: string } | { content: Buffer });

/** One bare repository of a vault. It holds the snapshots of one clone, and needs nothing outside itself. */
export class Repository extends Objects {
  constructor(place: Place, folder: string) {
    super(new Git(place, { gitDir: folder, env: ENV, config: CONFIG }), folder);
  }

  async create(format: string): Promise<void> {
    await runAt(this.git.place, ['sh', '-c', CREATE, 'sh', this.folder, format, VERBATIM], {
      env: ENV,
      name: 'git init',
    });
  }

  async refs(): Promise<Record<string, string>> {
    const lines = items(await this.git.run(['for-each-ref', '--format=%(refname) %(objectname)']), '\n');
    return Object.fromEntries(lines.map((line) => line.split(' ')));
  }

  /** The parents are named too, for a sender that has the user's commits and none of these snapshots. */
  async holdings(): Promise<Holdings> {
    const newest = (prefix: string): Promise<string> =>
      this.git.run([
        'for-each-ref',
        '--sort=-committerdate',
        `--count=${TIPS}`,
        '--format=%(objectname) %(parent)',
        prefix,
      ]);
    const lines = await Promise.all(['refs/wip', 'refs/conversations'].map(newest));
    return { tips: [...new Set(lines.join('').match(/\w+/g))], shallow: await this.shallow() };
  }

  /** The refs are set only once all that they reach has been checked and is on the disk. */
  async receive(pack: Pack, refs: Record<string, string>): Promise<void> {
    await this.unpack(pack);
    await this.requireWhole(Object.values(refs));
    const lines = Object.entries(refs).map(([ref, oid]) => `update ${ref} ${oid}`);
    await this.git.run(['update-ref', '--stdin'], { input: list(lines, '\n') });
  }

  async drop(refs: string[]): Promise<void> {
    if (refs.length > 0)
      await this.git.run(['update-ref', '--stdin'], {
        input: list(
          refs.map((ref) => `delete ${ref}`),
          '\n',
        ),
      });
  }

  /** Packs and prunes, if git finds that there is enough to gain. */
  async tidy(): Promise<void> {
    await this.git.run(['gc', '--auto', '--quiet', '--prune=1.day.ago']);
  }

  /** Makes a commit, points `ref` at it and returns its id. It needs no identity. */
  async commit(
    ref: string,
    about: { message: string; parents: string[] },
    entries: Iterable<Entry> | AsyncIterable<Entry>,
  ): Promise<string> {
    const data = (content: Buffer): Buffer =>
      Buffer.concat([bytesOf(`data ${content.length}\n`), content, bytesOf('\n')]);
    async function* script(): AsyncGenerator<Buffer | string> {
      yield `commit ${ref}\nmark :1\ncommitter Overdeck <> ${Math.floor(Date.now() / 1000)} +0000\n`;
      yield data(Buffer.from(about.message));
      // With no `from`, these become the parents and the commit starts with no files.
      yield list(
        about.parents.map((parent) => `merge ${parent}`),
        '\n',
      );
      for await (const entry of entries) {
        if ('tree' in entry) yield `M 040000 ${entry.tree} ${entry.path}\n`;
        else if ('blob' in entry) yield `M 100644 ${entry.blob} ${entry.path}\n`;
        else yield Buffer.concat([bytesOf(`M 100644 inline ${entry.path}\n`), data(entry.content)]);
      }
      yield '\nget-mark :1\ndone\n';
    }
    // Without `done`, input that broke off would be committed as far as it went.
    return this.git.word(['fast-import', '--quiet', '--force', '--done'], { input: Readable.from(script()) });
  }
}
