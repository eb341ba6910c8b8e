import { afterAll, afterEach, beforeAll, onTestFinished } from 'vitest';
import { Deck } from './deck.ts';
import { RelayedDeck } from './relayed.ts';

/** A deck for this test alone, not yet started. */
export async function ownDeck(options?: Parameters<typeof Deck.create>[0]): Promise<Deck> {
  const deck = await Deck.create(options);
  onTestFinished(() => deck.dispose());
  return deck;
}

/** Starts a deck for the tests of a file or group, and hands it to `receive`. */
export function sharedDeck(receive: (deck: Deck) => void): void {
  let deck: Deck;
  beforeAll(async () => {
    deck = await Deck.create();
    receive(await deck.up());
  });
  afterAll(() => deck?.dispose());
}

/** One running deck with a relay, for all the tests of a file. */
export function sharedRelayedDeck(take: (relayed: RelayedDeck) => void, options?: DeckOptions): void {
  let relayed: RelayedDeck | undefined;
  beforeAll(async () => {
    relayed = await RelayedDeck.start(options);
    take(relayed);
  });
  afterEach(() => relayed?.reset());
  afterAll(() => relayed?.dispose());
}
