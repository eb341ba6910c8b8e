import { join } from 'node:path';
import Database from 'better-sqlite3';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import { usage } from '#services/authority/store/schema.ts';
import type { UsageRow } from '#shared/contract/authority.ts';
import type { Deck } from '#tests/rig/deck.ts';

const HOUR_MS = 3_600_000;

export type PastUsage = Omit<UsageRow, 'hour'> & { hoursAgo: number };

/** Writes to the authority's own file, since no request can be made in the past. */
export function addPastUsage(deck: Deck, rows: PastUsage[]): void {
  const sqlite = new Database(join(deck.home.data, 'authority.db'));
  const thisHour = Math.floor(Date.now() / HOUR_MS);
  const dated = rows.map(({ hoursAgo, ...row }) => ({
    ...row,
    hour: new Date((thisHour - hoursAgo) * HOUR_MS).toISOString(),
  }));
  try {
    drizzle(sqlite).insert(usage).values(dated).run();
  } finally {
    sqlite.close();
  }
}
