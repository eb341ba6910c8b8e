import { expect, test } from 'vitest';
import { seenFromHub } from './hub-view.ts';

test("a machine's answer gets the hub's name for the machine, and the hub's times", () => {
  const answer = {
    machine: 'own',
    machineName: 'localhost',
    text: 'at noon',
    doubt: { at: '2026-01-01T12:00:00.000Z' },
  };
  expect(seenFromHub(answer, { id: 'm1', name: 'far' }, 60_000)).toEqual({
    machine: 'm1',
    machineName: 'far',
    text: 'at noon',
    doubt: { at: '2026-01-01T12:01:00.000Z' },
  });
});
