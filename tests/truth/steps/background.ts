// Work that goes on after its turn. Only a running sub-agent keeps the session working.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { User } from '../user.ts';
import { approve, newCommand, seeDialog } from './dialogs.ts';
import { anyWay, begin, end, endAfterTool, Held, LastWord, plainTurn, reach, type Step, seeEnd } from './turns.ts';

const WATCH_MS = 1500;

/** A turn that leaves `line` running in the background. */
async function startShell(user: User, line: string): Promise<void> {
  const last = new LastWord(user);
  const { command, run } = newCommand(user, `; ${line}`);
  const escalation = { sandbox_permissions: 'require_escalated', justification: 'It serves' };
  const call = new Held(
    user,
    user.engine === 'claude'
      ? { run, background: true }
      : { call: 'exec_command', input: { cmd: run, yield_time_ms: 250, ...escalation } },
  );
  await begin(user, anyWay(user), call, last.reply);
  await seeDialog(user, call, command.marker);
  await approve(user, anyWay(user), command);
  await endAfterTool(user, last, WATCH_MS);
}

/** It keeps running through the steps that follow, until the agent is stopped. */
export const devServer: Step = async (user) => {
  await startShell(user, 'tail -f /dev/null');
  await plainTurn(user);
};

/** Claude takes a turn by itself when background work ends. Codex does not. */
async function afterBackgroundWork(user: User, finish: () => void): Promise<void> {
  if (user.engine === 'codex') return finish();
  const last = new LastWord(user);
  user.script.follow(last.reply);
  user.expect('the background work is ending', 'idle', 'working');
  finish();
  await reach(user, last);
  await end(user, last);
}

export const backgroundShell: Step = async (user) => {
  const signal = join(user.world.markers, user.word());
  await startShell(user, `until [ -e ${signal} ]; do sleep 0.2; done`);
  await afterBackgroundWork(user, () => writeFileSync(signal, ''));
  if (user.engine === 'codex') await user.settle('the background shell is ending', 'idle', WATCH_MS);
};

export const subagent: Step = async (user) => {
  const [child, last] = [new LastWord(user), new LastWord(user)];
  const call = new Held(user, { delegate: user.script.cue([child.reply], 'agent') });
  await begin(user, anyWay(user), call, last.reply);
  call.release();
  await user.until('the sub-agent to ask the model', () => child.isReached);
  last.release();
  await user.see("the parent's reply", ({ text }) => text.includes(last.word));
  await user.settle("the model is holding the sub-agent's reply", 'working', WATCH_MS);
  await afterBackgroundWork(user, child.release);
  if (user.engine === 'claude') return;
  user.expect('the sub-agent is finishing', 'working', 'idle');
  await user.see("the sub-agent's end", ({ text }) => text.lastIndexOf('Completed `') > text.lastIndexOf(last.word));
  await seeEnd(user, last);
  await user.settle('the sub-agent has finished', 'idle');
};
