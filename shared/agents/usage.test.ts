import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../contract/limits.ts';
import { Ledger, newActivity } from './ledger.ts';
import { byModel } from './usage.ts';

const tokens = (output: number) => ({ input: 0, cacheRead: 0, cacheWrite: 0, output });
const START = { type: 'turn-start', prompt: 'go', origin: 'human' };
const END = { type: 'turn-end', outcome: 'completed' };

function play(facts, activity = newActivity()) {
  const events = [];
  const ledger = new Ledger(activity, (event) => events.push(event));
  for (const fact of facts) ledger.apply(fact, '2026-01-01T00:00:00.000Z');
  return { activity, reports: events.filter(({ data }) => data.usage).map(({ type, data }) => ({ type, ...data })) };
}

test('a background sub-agent reports its own tokens, and the session has the sum by model', () => {
  const { activity, reports } = play([
    START,
    { type: 'settings', model: 'large' },
    { type: 'usage', messageId: 'm1', usage: tokens(5) },
    { type: 'task-start', taskId: 'a', subagent: true, description: '' },
    { type: 'subagent-usage', agentId: 'a', model: 'small', usage: tokens(1) },
    END,
    { type: 'subagent-usage', agentId: 'a', model: 'small', usage: tokens(2) },
    { type: 'task-end', taskId: 'a' },
  ]);
  const [large, small] = [
    { model: 'large', ...tokens(5) },
    { model: 'small', ...tokens(3) },
  ];
  expect(reports).toMatchObject([
    { type: 'session.turn.ended', usage: tokens(5), usageByModel: [large] },
    { type: 'session.subagent.ended', usage: tokens(3), usageByModel: [small] },
  ]);
  expect(byModel(activity)).toEqual([large, small]);
});

test('a total that was stored without models is listed as unknown', () => {
  const stored = { ...newActivity(), usage: tokens(9) };
  const { activity } = play([{ type: 'usage', messageId: 'm', model: 'large', usage: tokens(1) }], stored);
  expect(byModel(activity)).toEqual([
    { model: 'large', ...tokens(1) },
    { model: 'unknown', ...tokens(9) },
  ]);
});

test('models beyond the limit lose their name and keep their tokens', () => {
  const facts = Array.from({ length: LIMITS.usageModels + 5 }, (_, at) => {
    return { type: 'usage', messageId: `m${at}`, model: `model ${at}`, usage: tokens(1) };
  });
  expect(byModel(play(facts).activity).slice(LIMITS.usageModels)).toEqual([{ model: 'unknown', ...tokens(5) }]);
});

test("each of a sub-agent's tokens is in exactly one event, whenever it is read", () => {
  const id = fc.constantFrom('a', 'b');
  const fact = fc.oneof(
    fc.constantFrom(START, END),
    id.map((taskId) => ({ type: 'task-start', taskId, subagent: true, description: '' })),
    id.map((taskId) => ({ type: 'task-end', taskId })),
    id.map((agentId) => ({ type: 'subagent-usage', agentId, model: agentId, usage: tokens(1) })),
  );
  fc.assert(
    fc.property(fc.array(fact, { maxLength: 40 }), (facts) => {
      const closing = [{ type: 'task-end', taskId: 'a' }, { type: 'task-end', taskId: 'b' }, START, END];
      const { activity, reports } = play([...facts, ...closing]);
      const used = facts.filter(({ type }) => type === 'subagent-usage').length;
      expect(reports.reduce((sum, { usage }) => sum + usage.output, 0)).toBe(used);
      expect(activity.usage.output).toBe(used);
    }),
  );
});
