import { expect, test } from 'vitest';
import { seenFromHub } from './hub-view.ts';

test('the prompts of a machine whose release knows no notes have a null one', () => {
  const prompt = { promptId: 'p1', text: 'fix it' };
  const undelivered = { promptId: 'p1', reason: 'a dialog is open' };
  const answer = [prompt, { ...prompt, note: 'It runs once.' }, undelivered];
  expect(seenFromHub(answer, { id: 'm1', name: 'far' }, 0)).toEqual([{ ...prompt, note: null }, ...answer.slice(1)]);
});
