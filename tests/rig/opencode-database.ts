import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { FIXTURES } from './paths.ts';
import type { Stored } from './replay.ts';

/** The tables that hold conversations. Others hold logins. */
export const TABLES = ['session', 'message', 'part'];

export function databaseIn(home: string, engine: string): string {
  return join(home, '.local', 'share', engine, `${engine}.db`);
}

export function dumpSchema(path: string): string {
  const sql = "SELECT sql || ';' FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL ORDER BY type DESC, name";
  return dump(path, (sqlite, table) => sqlite.prepare(sql).pluck().all(table));
}

export function dumpRows(path: string): string {
  return dump(path, (sqlite, table) => {
    const columns = sqlite.prepare('SELECT name FROM pragma_table_info(?)').pluck().all(table);
    const values = columns.map((name) => `quote("${name}")`).join(" || ',' || ");
    return sqlite.prepare(`SELECT 'INSERT INTO ${table} VALUES(' || ${values} || ');' FROM ${table}`).pluck().all();
  });
}

/** Puts a recorded scenario where the engine would have it. */
export function restoreDatabase(home: string, engine: string, scenario: string): Stored {
  const path = databaseIn(home, engine);
  mkdirSync(dirname(path), { recursive: true });
  const sqlite = new Database(path).exec('PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF');
  for (const name of ['schema', scenario]) sqlite.exec(readFileSync(join(FIXTURES, engine, `${name}.sql`), 'utf8'));
  const id = sqlite.prepare<[], string>('SELECT id FROM session WHERE parent_id IS NULL').pluck().get();
  sqlite.close();
  return { path, id };
}

function dump(path: string, statementsFor: (sqlite: Database.Database, table: string) => unknown[]): string {
  const sqlite = new Database(path, { readonly: true });
  const statements = TABLES.flatMap((table) => statementsFor(sqlite, table));
  sqlite.close();
  return `${statements.join('\n')}\n`;
}
