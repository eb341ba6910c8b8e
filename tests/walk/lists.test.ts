import { expect, test } from 'vitest';
import { AGENTS } from '../rig/agents.ts';
import type { Deck } from '../rig/deck.ts';
import { sharedDeck } from '../rig/fixtures.ts';
import { listAll, listCommands } from './lists.ts';
import { subscribe } from './subscription.ts';
import { TABLES } from './tables.ts';

let deck: Deck;
sharedDeck((started) => {
  deck = started;
});

/** Each kind of account has commands that the other lacks. */
async function listSubscribersCommands(): Promise<string[]> {
  await deck.start('claude', 'subscriber', '--', ...subscribe(deck));
  return listCommands(deck, await deck.waitFor('subscriber', 'idle'));
}

test.each(AGENTS)('every command, mode and key binding that %s lists is classified', async (engine) => {
  await deck.start(engine, engine);
  const listed = new Set([
    ...(await listAll(deck, await deck.waitFor(engine, 'idle'), engine)),
    ...(engine === 'claude' ? await listSubscribersCommands() : []),
  ]);
  const { steps, unwalked } = TABLES[engine];
  const classified = new Set([...steps.flatMap(({ covers }) => covers), ...Object.values(unwalked).flat()]);
  expect(
    {
      unclassified: [...listed].filter((name) => !classified.has(name)),
      noLongerListed: [...classified].filter((name) => !listed.has(name)),
    },
    `tests/walk/${engine}.ts must say what each one does`,
  ).toEqual({ unclassified: [], noLongerListed: [] });
});
