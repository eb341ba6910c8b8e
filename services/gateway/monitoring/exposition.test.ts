import { expect, test } from 'vitest';
import { expose } from './exposition.ts';

test('a label stays text, whatever it holds', () => {
  const text = expose([{ name: 'up', type: 'gauge', help: 'Up.', samples: [[1, { name: 'é"} 0\nup{a="\\' }], [2]] }]);
  expect(text.split('\n')).toEqual([
    '# HELP up Up.',
    '# TYPE up gauge',
    String.raw`up{name="é\"} 0\nup{a=\"\\"} 1`,
    'up 2',
    '',
  ]);
});
