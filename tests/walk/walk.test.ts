// CI takes the steps that are marked `quick`. `npm run walk` takes all, and `npm run walk -- -t /model` some.
import { afterAll, describe, test } from 'vitest';
import { messageOf } from '#shared/contract/errors.ts';
import { AGENTS } from '../rig/agents.ts';
import { Stage } from './stage.ts';
import { type Step, titleOf } from './step.ts';
import { TABLES } from './tables.ts';
import { Walker, type Way } from './walker.ts';

const isFull = process.env.WALK === 'all';
const stages: Stage[] = [];
const free: Stage[] = [];
afterAll(() => Promise.all(stages.map(({ deck }) => deck.dispose())));

/** CI takes only the last. */
function waysOf({ command, keys, resumes, conversation }: Step): Way[] {
  const sent: Way[] = command && !keys?.some((key) => typeof key === 'string') ? ['sent in mid-turn', 'sent'] : [];
  const stopped: Way[] =
    (resumes ?? (conversation === 'new' || conversation === 'copy')) ? ['typed before a stop'] : [];
  return ['typed', ...sent, ...stopped];
}

async function takeStage(): Promise<Stage> {
  const stage = free.pop() ?? (await Stage.create());
  if (!stages.includes(stage)) stages.push(stage);
  return stage;
}

describe.each(AGENTS)('%s', { concurrent: isFull }, (engine) => {
  for (const step of TABLES[engine].steps.filter(({ quick }) => isFull || quick))
    for (const way of waysOf(step).slice(isFull ? 0 : -1))
      test(`${way}: ${titleOf(step)} (${step.effect})`, async () => {
        const stage = await takeStage();
        try {
          await new Walker(stage, await stage.session(engine, step), step).walk(way);
          if (step.lasts || step.args || step.signedIn || step.during || step.conversation) await stage.reset();
        } catch (cause) {
          const diagnosis = await stage.diagnosis();
          await stage.reset();
          throw new Error(`${messageOf(cause)}\n${diagnosis}`);
        } finally {
          free.push(stage);
        }
      });
});
