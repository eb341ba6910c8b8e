import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { getUntypedClient } from '@trpc/client';
import type { Deck } from '#tests/rig/deck.ts';
import { FIXTURES } from '#tests/rig/paths.ts';

const FOLDER = join(FIXTURES, 'homes');

/** Where the kept homes' account and provider are. No port that the system hands out is this low. */
export const PORTS = { upstream: 31498, provider: 31499 };

/** Beside `.odctl` in each archive. */
export const NOTES_FILE = 'notes.json';

/** What the release that wrote a home said about it, and the made-up secrets that are in it. */
export interface Notes {
  answers: { path: string; input?: object; output: unknown }[];
  secrets: { account: string; provider: string; token: string };
  snapshot: { id: string; file: string; text: string };
}

export function homeArchive(version: string): string {
  return join(FOLDER, `${version}.tar.gz`);
}

export function keptVersions(): string[] {
  return readdirSync(FOLDER).map((name) => name.replace('.tar.gz', ''));
}

export function ask(deck: Deck, path: string, input?: object): Promise<unknown> {
  return getUntypedClient(deck.client).query(path, input);
}
