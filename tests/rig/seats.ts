import { afterAll, beforeAll } from 'vitest';
import type { RunView } from '#shared/contract/seats.ts';
import { Deck } from './deck.ts';
import { add } from './fleet.ts';
import { SshHost } from './ssh-host.ts';

/** A deck with the host `box`, which has the pinned agents and no Overdeck, for the tests of a file. */
export function sharedBuildbox(receive: (deck: Deck, host: SshHost) => unknown): void {
  let deck: Deck;
  let host: SshHost;
  beforeAll(async () => {
    deck = await (await Deck.create()).up();
    host = await new SshHost(deck, 'box', { agents: true }).boot();
    await add(deck, host);
    await receive(deck, host);
  });
  afterAll(async () => {
    await host?.dispose();
    await deck?.dispose();
  });
}

export async function newestRun(deck: Deck): Promise<RunView> {
  const [run] = await deck.client.seats.list.query({ limit: 1 });
  if (!run) throw new Error('no seat has run');
  return run;
}

/** The files and processes of seats that a host has. */
export async function tracesOn(host: SshHost): Promise<string[]> {
  const output = await host.sh(`find .odctl-seats -mindepth 1 -maxdepth 1; pgrep -a 'bwrap|socat|claude|codex'; true`);
  return output.split('\n').filter(Boolean);
}
