import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resetTime } from './reset-time.ts';

const AT = '2026-03-27T17:23:10.000Z';

test.each([
  ['Claude AI usage limit reached|1774634400', '2026-03-27T18:00:00.000Z'],
  ["You've hit your limit · resets 7pm (Europe/Berlin)", '2026-03-27T18:00:00.000Z'],
  ['resets 12:30am (Asia/Kolkata)', '2026-03-27T19:00:00.000Z'],
  ['resets 9am (UTC)', '2026-03-28T09:00:00.000Z'],
  ['resets Mar 30, 9am (Europe/Berlin)', '2026-03-30T07:00:00.000Z'],
  ['Try again at Jan 2nd, 2027 6:23\u202fPM (UTC).', '2027-01-02T18:23:00.000Z'],
  ['resets 9am (Middle/Earth)', null],
  ['Request rejected (429)', null],
])('%s', (message, expected) => {
  expect(resetTime(message, AT)).toBe(expected);
});

test("a time with no zone is the next such time on this machine's clock", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1439 }), (minutesAhead) => {
      const reset = new Date(Date.parse('2026-01-15T10:00:00Z') + minutesAhead * 60_000);
      const message = `Try again at ${reset.toLocaleTimeString('en-US', { timeStyle: 'short' })}.`;
      expect(resetTime(message, '2026-01-15T10:00:00Z')).toBe(reset.toISOString());
    }),
  );
});
