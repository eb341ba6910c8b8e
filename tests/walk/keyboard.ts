import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import type { SessionView } from '#clients/sdk/index.ts';
import type { Deck } from '../rig/deck.ts';
import { eventually } from './eventually.ts';
import type { Key } from './step.ts';

/** Both CLIs take faster keys for a paste, or Esc and the key after it for one key. */
const KEY_GAP_MS = 250;

/** Types in a session's pane at a person's pace. */
export async function typeKeys(deck: Deck, session: SessionView, keys: Key[]): Promise<void> {
  for (const key of keys) {
    if (key instanceof RegExp) await eventually(() => expect(deck.screen(session)).toMatch(key));
    else deck.press(session, '--', key);
    await sleep(KEY_GAP_MS);
  }
}
