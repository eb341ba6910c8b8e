import { items, list, type Raw } from '../git/raw.ts';
import type { Checkout, Look } from './checkout.ts';
import { STASH_LOG } from './format.ts';
import { hasSecretName, PRIVATE_KEY } from './secrets.ts';

const STASH_REF = 'refs/stash';

/** `git stash -u` commits untracked files, secrets too. This leaves such entries out of a look. */
export class StashFilter {
  #verdicts = new Map<string, boolean>();

  constructor(private readonly checkout: Checkout) {}

  /** `left` has the entries that were taken out, as `stash@{0}`. */
  async apply(look: Look): Promise<{ look: Look; left: Raw[] }> {
    if (!this.checkout.isMain) return { look, left: [] };
    // Oldest first. Each line has the entry before it, its own commit, and then its author and message.
    const entries = items(look.files[STASH_LOG] ?? '', '\n').map((line) => {
      const [, oid = '', rest = ''] = /^\w+ (\w+) (.*)$/s.exec(line) ?? [];
      return { oid, rest };
    });
    const verdicts = new Map<string, boolean>();
    for (const { oid } of entries) verdicts.set(oid, this.#verdicts.get(oid) ?? (await this.#holdsSecret(oid)));
    this.#verdicts = verdicts;
    const left = entries.flatMap(({ oid }, index) =>
      verdicts.get(oid) ? `stash@{${entries.length - 1 - index}}` : [],
    );
    if (left.length === 0) return { look, left };

    const kept = entries.filter(({ oid }) => !verdicts.get(oid));
    const log = kept.map(({ oid, rest }, index) => `${kept[index - 1]?.oid ?? oid.replace(/./g, '0')} ${oid} ${rest}`);
    const newest = kept.slice(-1).map(({ oid }) => ({ name: STASH_REF, oid, upstream: '' }));
    const refs = [...look.refs.filter(({ name }) => name !== STASH_REF), ...newest];
    return { look: { ...look, refs, files: { ...look.files, [STASH_LOG]: list(log, '\n') } }, left };
  }

  async #holdsSecret(entry: string): Promise<boolean> {
    const { git } = this.checkout;
    const [untracked] = await this.checkout.present([`${entry}^3`]);
    if (!untracked) return false;
    if ((await this.checkout.pathsIn(untracked)).some(hasSecretName)) return true;
    return (await git.run(['grep', '-lE', '-e', PRIVATE_KEY, untracked], { alsoFine: 1 })) !== '';
  }
}
