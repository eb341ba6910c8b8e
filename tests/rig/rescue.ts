import type { SnapshotView } from '#shared/contract/wip.ts';
import type { Deck } from './deck.ts';
import { eventually } from './listeners.ts';

/** The newest snapshot that the hub has of the worktree at `path`, once there is one. */
export async function newestSnapshot(deck: Deck, path: string): Promise<SnapshotView> {
  const find = async () => (await deck.client.wip.worktrees.query()).find((worktree) => worktree.path === path)?.newest;
  return eventually(`${path} has a snapshot`, find);
}

/** The `wip.*` events of one worktree, each as its type without the noun, and its data. */
export async function wipEvents(deck: Deck, path: string): Promise<Record<string, unknown>[]> {
  const events = await deck.eventsMatching('od.evt.*.wip.>');
  return events.flatMap(({ type, data }) =>
    'path' in data && data.path === path ? { type: type.slice('wip.'.length), ...data } : [],
  );
}

/** Has an agent run a command, allows it, and waits for the turn to end. Returns the prompt. */
export async function haveAgentRun(deck: Deck, session: string, command: string): Promise<string> {
  const prompt = deck.model.script({ run: command });
  await deck.send(session, prompt, 'waiting');
  await deck.ok('session', 'answer', session, 'yes');
  await deck.waitFor(session, 'idle');
  return prompt;
}
