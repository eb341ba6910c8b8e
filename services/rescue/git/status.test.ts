import fc from 'fast-check';
import { expect, test } from 'vitest';
import { list } from './raw.ts';
import { parseListing, parseStatus } from './status.ts';

const OID = '1f'.repeat(20);

/** Any bytes but NUL, and the pieces that git's own fields are made of. */
const path = fc
  .array(
    fc.oneof(
      fc.integer({ min: 1, max: 255 }).map(String.fromCharCode),
      fc.constantFrom(' ', '\t', '\n', '? ', '# branch.oid ', OID),
    ),
    { minLength: 1 },
  )
  .map((parts) => `${parts.join('')}x`);

test('the status of any file name is read back', () => {
  fc.assert(
    fc.property(path, path, path, (changed, conflicted, untracked) => {
      const lines = [
        `# branch.oid ${OID}`,
        '# branch.head (detached)',
        `1 .M N... 100644 100644 100644 ${OID} ${OID} ${changed}`,
        `u UU N... 100644 100644 100644 100644 ${OID} ${OID} ${OID} ${conflicted}`,
        `? ${untracked}`,
        `? ${untracked}/`,
      ];
      expect(parseStatus(list(lines))).toMatchObject({
        head: OID,
        branch: null,
        changes: [
          { path: changed, status: ' M' },
          { path: conflicted, status: 'UU' },
        ],
        untracked: [untracked],
        nested: [untracked],
      });
    }),
  );
});

test('the index entry of any file name is read back', () => {
  fc.assert(
    fc.property(path, fc.constantFrom('H', 'h', 'S', 's'), fc.nat(3), (name, tag, stage) => {
      const entry = `100755 ${OID} ${stage}\t${name}`;
      expect(parseListing(list([`${tag} ${entry}`]))).toEqual({
        tracked: new Map([[name, { mode: '100755', oid: OID }]]),
        conflicts: stage > 0 ? [entry] : [],
        skipWorktree: /s/i.test(tag) ? [name] : [],
        assumeUnchanged: /[hs]/.test(tag) ? [name] : [],
      });
    }),
  );
});
