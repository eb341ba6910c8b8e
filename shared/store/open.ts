import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { type BetterSQLite3Database, drizzle } from 'drizzle-orm/better-sqlite3';
import { messageOf, OverdeckError } from '../contract/errors.ts';
import type { Home } from '../home/paths.ts';
import { tryLock } from './lock.ts';

export interface Store {
  db: BetterSQLite3Database;
  /** Runs `work` so that all of its writes are stored, or none. */
  transaction(work: () => void): void;
  /** Like `transaction`, and the writes survive a power cut too. */
  durably(work: () => void): void;
  close(): void;
}

/**
 * Opens a service's SQLite file with mode 0600, as its only writer. `migrations` are SQL scripts, numbered
 * by their place in the list: add to the end, and never edit one that was released.
 */
export function openStore(home: Home, service: string, migrations: readonly string[]): Store {
  const lock = tryLock(join(home.run, `${service}.lock`), 2000);
  if (!lock) {
    throw new OverdeckError('CONFLICT', `the ${service} service already runs in ${home.root}. Stop that one first.`);
  }
  const path = storePath(home, service);
  // SQLite gives its journal files the mode of the database, so that must be right from the start.
  closeSync(openSync(path, 'a', 0o600));
  const sqlite = new Database(path);
  const close = (): void => {
    sqlite.close();
    lock.release();
  };
  try {
    migrate(sqlite, migrations);
  } catch (error) {
    close();
    throw new OverdeckError('FAILED', `cannot open ${path}: ${messageOf(error)}`, { cause: error });
  }
  const transaction = sqlite.transaction((work: () => void) => work());
  const durably = (work: () => void): void => {
    sqlite.pragma('synchronous = FULL');
    try {
      transaction(work);
    } finally {
      sqlite.pragma('synchronous = NORMAL');
    }
  };
  return { db: drizzle(sqlite), transaction, durably, close };
}

export function hasStore(home: Home, service: string): boolean {
  return existsSync(storePath(home, service));
}

function storePath({ data }: Home, service: string): string {
  return join(data, `${service}.db`);
}

function migrate(sqlite: Database.Database, migrations: readonly string[]): void {
  const applied = sqlite.pragma('user_version', { simple: true }) as number;
  if (applied > migrations.length) throw new Error('a newer release of Overdeck wrote it. Upgrade this one.');
  sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON');
  for (const [index, script] of migrations.entries()) {
    if (index < applied) continue;
    sqlite.transaction(() => sqlite.exec(script).pragma(`user_version = ${index + 1}`))();
  }
}
