import { afterEach, expect, test, vi } from 'vitest';
import type { UsageRow } from '#shared/contract/authority.ts';
import { ceiling, SPANS, tally } from './tally.ts';

afterEach(() => vi.unstubAllEnvs());

function used(hour: string, input: number, model = 'one'): UsageRow {
  const counts = { requests: 1, estimated: 0, input, cacheRead: 0, cacheWrite: 0, output: 0 };
  return { hour: `${hour}:00:00.000Z`, route: 'main', account: 'work', model, ...counts };
}

test('the hours end with the present one, also where the clock is half an hour off', () => {
  vi.stubEnv('TZ', 'Asia/Kolkata');
  const rows = [used('2026-03-01T12', 1), used('2026-03-01T13', 20), used('2026-03-02T12', 300)];
  const { bars, whole } = tally(rows, { span: SPANS[0], by: 'route', nowMs: Date.parse('2026-03-02T12:10Z') });
  expect(bars.map(({ total }) => total.tokens)).toEqual([20, ...Array(22).fill(0), 300]);
  expect(whole.total).toMatchObject({ tokens: 320, requests: 2 });
});

test("days are the reader's, across a change of the clocks", () => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  const rows = [used('2026-10-24T21', 1), used('2026-10-24T22', 20), used('2026-10-25T22', 300)];
  const span = { ...SPANS[0], hours: 72, barHours: 24 };
  const { bars } = tally(rows, { span, by: 'route', nowMs: Date.parse('2026-10-26T09:00Z') });
  expect(bars.map(({ total }) => total.tokens)).toEqual([1, 320, 0]);
});

test('the smallest of many are summed, and nothing is dropped', () => {
  const rows = [1, 2, 3, 4, 5, 6, 7, 8].map((size) => used('2026-03-02T12', size, `m${size}`));
  const { series, whole } = tally(rows, { span: SPANS[0], by: 'model', nowMs: Date.parse('2026-03-02T12:10Z') });
  expect(series).toEqual(['m8', 'm7', 'm6', 'm5', 'm4', '3 others']);
  expect(whole.parts.map(({ tokens }) => tokens)).toEqual([8, 7, 6, 5, 4, 6]);
});

test('the top of the chart is round', () => {
  expect([0, 147, 1000, 4100, 81_000].map(ceiling)).toEqual([10, 200, 1000, 6000, 100_000]);
});
