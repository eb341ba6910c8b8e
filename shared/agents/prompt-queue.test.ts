import { expect, test } from 'vitest';
import { Ledger, newActivity } from '#shared/agents/ledger.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import { PromptQueue } from './prompt-queue.ts';

const TIME = '2026-01-01T00:00:00.000Z';
const TEXT = 'first\tline\nsecond line';

function entered() {
  const queue = new PromptQueue(
    's1',
    { queuedPrompts: () => [], recentPrompts: () => [] },
    new Ledger(newActivity(), () => {}),
  );
  const prompt = queue.add(TEXT, 'key', TIME);
  queue.advance(prompt, 'entered', TIME);
  return { queue, prompt };
}

test.each([
  ['the same text with its tab widened', 'first    line\nsecond line', 'delivered'],
  ['only the end of it', 'second line', 'failed'],
  ['it glued to a draft', `half a sentence ${TEXT}`, 'failed'],
  ["someone else's prompt", 'something else', 'queued'],
])('when the engine records %s', (_, recorded, status) => {
  const { queue, prompt } = entered();
  queue.apply({ type: 'turn-start', prompt: recorded }, TIME);
  expect(prompt.status).toBe(status);
});

test('a prompt that was given up on counts as delivered if it turns up after all', () => {
  const { queue, prompt } = entered();
  queue.settle(prompt, 'unknown', 'not recorded', TIME);
  expect(queue.undelivered()).toMatchObject({ reason: 'not recorded' });
  queue.apply({ type: 'turn-start', prompt: TEXT }, TIME);
  expect([prompt.status, queue.undelivered()]).toEqual(['delivered', null]);
});

test('when the engine dies, only a prompt that was never typed is kept for the next run', () => {
  const { queue, prompt } = entered();
  const waiting = queue.add('later', 'other', TIME);
  queue.abandon('gone', TIME, { keepWaiting: true });
  expect([prompt.status, waiting.status, queue.head]).toEqual(['unknown', 'queued', waiting]);
});

test('a prompt that has long been held back is reported, and a full queue says what holds it', () => {
  const { queue, prompt } = entered();
  queue.hold(prompt, 'a draft', new Date().toISOString());
  expect(queue.undelivered()).toBeNull();
  queue.hold(prompt, 'a dialog is open', new Date(Date.now() - 120_000).toISOString());
  expect(queue.undelivered()).toMatchObject({ promptId: prompt.id });
  while (queue.length < LIMITS.queuedPrompts) queue.add('more', String(queue.length), TIME);
  expect(() => queue.add('too many', 'last', TIME)).toThrow('which is the limit: a dialog is open');
});
