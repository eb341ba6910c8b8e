import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownDeck } from '#tests/rig/fixtures.ts';
import { FIXTURES } from '#tests/rig/paths.ts';

test('transcript prints the events of a file with no daemon and no home', async () => {
  const deck = await ownDeck();
  const file = join(FIXTURES, 'claude', 'question.jsonl');
  const events = (await deck.ok('transcript', 'claude', file, '--json', '--session', 'mine'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events[0]).toMatchObject({ specversion: '1.0', id: 'mine-1', subject: 'mine', type: 'session.turn.started' });
  expect(await deck.ok('transcript', 'claude', file)).toMatch(
    /question\.asked +Which colour\?\n.*question\.closed +Blue/,
  );
  expect(existsSync(deck.home.root)).toBe(false);

  expect(await deck.run(['transcript', 'codex', file])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('holds no turns of codex'),
  });
  expect(await deck.run(['transcript', 'claude', 'absent'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('cannot read absent'),
  });
  expect(await deck.run(['transcript', 'shell', file])).toMatchObject({ status: 2 });
});
