import fc from 'fast-check';
import { expect, test } from 'vitest';
import { thinOut } from './retention.ts';

const NOW = Date.parse('2026-06-01T12:00:00Z');
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

function snapshot(seq: number, ageMs: number, { worktreeId = 'one', heldAt = null } = {}) {
  return { id: `${worktreeId}-${seq}`, worktreeId, seq, heldAt, createdAt: new Date(NOW - ageMs).toISOString() };
}

test('a month of snapshots a minute apart thins to all of two hours, one an hour for two days, and one a day', () => {
  const count = 29 * 1440;
  const all = Array.from({ length: count }, (_, seq) => snapshot(seq, (count - seq) * MINUTE));
  const going = new Set(thinOut(all, new Set(), NOW));
  const left = (fromMs: number, toMs: number) =>
    all.filter(
      (kept) =>
        !going.has(kept) && NOW - Date.parse(kept.createdAt) >= fromMs && NOW - Date.parse(kept.createdAt) < toMs,
    );
  expect(left(0, 120 * MINUTE)).toHaveLength(119);
  expect(left(120 * MINUTE, 2 * DAY)).toHaveLength(46);
  expect(left(2 * DAY, 30 * DAY)).toHaveLength(28);
});

test('one that is held stays for a month from then', () => {
  const heldFor = (days: number) => [
    snapshot(1, 90 * DAY, { heldAt: new Date(NOW - days * DAY).toISOString() }),
    snapshot(2, 90 * DAY),
  ];
  expect(thinOut(heldFor(29), new Set(), NOW)).toEqual([]);
  expect(thinOut(heldFor(31), new Set(), NOW)).toMatchObject([{ seq: 1 }]);
});

test('whatever the clock did, the newest of each worktree and the pinned ones stay, and thinning twice drops no more', () => {
  const entry = fc.record({
    worktreeId: fc.constantFrom('one', 'two'),
    ageMs: fc.integer({ min: -5, max: 800 }).map((days) => days * DAY),
    isPinned: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 60, size: 'max' }), (entries) => {
      const all = entries.map(({ ageMs, worktreeId }, seq) => snapshot(seq, ageMs, { worktreeId }));
      const pinned = new Set(all.flatMap(({ id }, index) => (entries[index]?.isPinned ? id : [])));
      const going = thinOut(all, pinned, NOW);
      const newest = ['one', 'two'].map((id) => all.findLast(({ worktreeId }) => worktreeId === id));
      expect(going.filter((key) => pinned.has(key.id) || newest.includes(key))).toEqual([]);
      expect(
        thinOut(
          all.filter((key) => !going.includes(key)),
          pinned,
          NOW,
        ),
      ).toEqual([]);
    }),
  );
});
