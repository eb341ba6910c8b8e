import { expect, test } from 'vitest';
import { chartPaths } from './chart-paths.ts';

test('an outage is a gap in the line, and a load above 100% stays inside the chart', () => {
  const points = [
    { atMs: 0, share: 0 },
    { atMs: 10, share: 2 },
    { atMs: 100, share: 1 },
  ];
  expect(chartPaths(points, { fromMs: 0, toMs: 100, gapMs: 20 })).toEqual({
    line: 'M0.0 40.0L24.0 0.0h0M240.0 20.0h0',
    area: 'M0.0 40.0L24.0 0.0V40H0.0ZM240.0 20.0V40H240.0Z',
    newest: 'M240.0 20.0h0',
  });
});
