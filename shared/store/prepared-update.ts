import { eq, getTableColumns, sql } from 'drizzle-orm';
import type { SQLiteColumn, SQLiteTable } from 'drizzle-orm/sqlite-core';
import type { Store } from './open.ts';

/**
 * For a row that is written often, since drizzle takes longer to build a statement than SQLite to run it.
 * The function that it returns writes `columns` of the row with the record's id, and is false if there is no such row.
 */
export function prepareUpdate<Table extends SQLiteTable & { id: SQLiteColumn }>(
  { db }: Store,
  table: Table,
  columns: readonly (keyof Table['$inferSelect'] & string)[],
): (record: Table['$inferSelect']) => boolean {
  const encoders = getTableColumns(table);
  const values = columns.map((name) => [name, sql`${sql.param(sql.placeholder(name), encoders[name])}`]);
  const statement = db
    .update(table)
    .set(Object.fromEntries(values))
    .where(eq(table.id, sql.placeholder('id')))
    .prepare();
  return (record) => statement.run(record).changes > 0;
}
