import { sql } from 'drizzle-orm';
import { expect, test } from 'vitest';
import { scratchHome } from '#tests/rig/scratch.ts';
import { openStore } from './open.ts';

const FIRST = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')";
const SECOND = 'ALTER TABLE notes ADD COLUMN done INTEGER DEFAULT 0';

test('migrations run once each, a failed one changes nothing, and a newer file is refused', async () => {
  const home = scratchHome();
  openStore(home, 'notes', [FIRST]).close();
  expect(() => openStore(home, 'notes', [FIRST, 'DELETE FROM notes; NONSENSE'])).toThrow(/cannot open .*notes\.db/);

  const store = openStore(home, 'notes', [FIRST, SECOND]);
  expect(store.db.all(sql`SELECT * FROM notes`)).toEqual([{ text: 'kept', done: 0 }]);
  store.close();
  expect(() => openStore(home, 'notes', [FIRST])).toThrow('a newer release of Overdeck wrote it');
});
