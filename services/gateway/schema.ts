import { sqliteTable, text } from 'drizzle-orm/sqlite-core';
import type { Scope } from '#shared/contract/access.ts';

export const tokens = sqliteTable('tokens', {
  name: text().primaryKey(),
  hash: text().notNull(),
  scope: text().$type<Scope>().notNull(),
  createdAt: text('created_at').notNull(),
});

/** One row for each failure or finish that the user has seen. */
export const seen = sqliteTable('seen', {
  sessionId: text('session_id').notNull(),
  mark: text().notNull(),
});

export const MIGRATIONS = [
  `CREATE TABLE tokens (
     name TEXT PRIMARY KEY,
     hash TEXT NOT NULL UNIQUE,
     scope TEXT NOT NULL,
     created_at TEXT NOT NULL
   );
   CREATE TABLE seen (
     session_id TEXT NOT NULL,
     mark TEXT NOT NULL,
     PRIMARY KEY (session_id, mark)
   );`,
];
