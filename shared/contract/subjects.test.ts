import { expect, test } from 'vitest';
import { eventPath, subjectMatcher } from './subjects.ts';

test('the id goes after the noun', () => {
  expect(eventPath('box', 'session.question.asked', 's1')).toBe('box.session.s1.question.asked');
});

test.each(['', 'od.evt', 'od.evt.>.x', 'od.evt..x', 'od.evt.a b', 'od.evt.(a+)+', 'od.rpc.>'])(
  '"%s" is refused',
  (pattern) => {
    expect(() => subjectMatcher(pattern)).toThrow('not a pattern');
  },
);
