import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '#tests/rig/bus.ts';
import { openSqliteBuckets } from './sqlite-buckets.ts';

const HOUR_MS = 3_600_000;

test('deletes what has been kept long enough, and nothing else', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const buckets = openSqliteBuckets(join(scratchFolder(), 'relay.db'), (error) => expect.fail(String(error)));
  onTestFinished(() => buckets.close());
  const [brief, lasting] = [await buckets.bucket('brief', 2 * HOUR_MS), await buckets.bucket('lasting')];
  for (const bucket of [brief, lasting]) await bucket.update('old', () => 1);
  vi.advanceTimersByTime(HOUR_MS);
  await brief.update('new', () => 2);
  vi.advanceTimersByTime(HOUR_MS);
  expect([...(await brief.list()), ...(await lasting.list())]).toEqual([
    ['new', 2],
    ['old', 1],
  ]);
});
