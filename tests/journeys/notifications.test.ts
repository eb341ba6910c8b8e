import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownDeck } from '#tests/rig/fixtures.ts';
import { eventually } from '#tests/rig/listeners.ts';
import { recordOf, webhookServer } from '#tests/rig/notifications.ts';

test('a question, a finish and a failure each go out once on every channel, also across a crash', async () => {
  const { url, requests } = await webhookServer();
  const command = 'printf "%s|%s\\n" "$ODCTL_NEED" "$ODCTL_BODY" >> "$HOME/notices"';
  const notify = [
    { ntfy: url.replace('//', '//me:p%40ss@').concat('/topic') },
    { webhook: `${url}/hook`, headers: { 'X-Key': 'k' }, on: ['question'] },
    { command },
  ];
  const deck = await (await ownDeck({ config: { name: 'desk', notify } })).up();
  const sent = (count: number) =>
    expect.poll(async () => (await recordOf(deck)).filter((row) => / sent$/.test(row))).toHaveLength(count);
  const question = 'Ship $(touch pwned) "now"?';
  const { id } = await deck.start('claude', 'café');
  await deck.send(
    'café',
    deck.model.script({ ask: [{ text: question, options: ['Yes', 'No'] }] }, { say: 'Shipped.' }),
    'waiting',
  );
  await sent(3);
  await deck.crash();
  await deck.up();
  await deck.ok('session', 'answer', 'café', 'Yes');
  await sent(5);
  deck.tmux('kill-session', '-t', `=${id}`);
  await sent(7);

  const link = `${(await deck.json('status')).url}/#/session/${id}`;
  const [topic, hook] = ['/topic', '/hook'].map((path) => requests.filter((request) => request.path === path));
  expect(topic.map(({ body }) => body)).toEqual([question, 'Shipped.', expect.stringContaining('pane')]);
  expect(topic[0].headers).toMatchObject({
    title: `=?UTF-8?B?${Buffer.from('café needs an answer on desk').toString('base64')}?=`,
    click: link,
    priority: 'high',
    authorization: `Basic ${btoa('me:p@ss')}`,
  });
  expect(hook.map(({ body }) => JSON.parse(body))).toMatchObject([
    { need: 'question', body: question, url: link, session: { id } },
  ]);
  expect(hook[0].headers['x-key']).toBe('k');
  expect(readFileSync(join(deck.folder, 'notices'), 'utf8')).toMatch(
    `question|${question}\nfinished|Shipped.\nfailure|`,
  );
  expect((await recordOf(deck)).filter((row) => row.includes('browser'))).toEqual(
    ['question', 'finished', 'failure'].map((need) => `${need} browser suppressed: no open page could show it`),
  );
});

test('a channel that fails is recorded with the cause and without its address, and holds up no other', async () => {
  const { url, requests } = await webhookServer();
  const notify = [
    { webhook: `${url}/hang` },
    { webhook: `${url}/refuse/s3cret` },
    { ntfy: 'http://127.0.0.1:2/s3cret' },
    { command: ['sh', '-c', 'echo no speaker >&2; exit 1'] },
    { webhook: `${url}/fine` },
  ];
  const deck = await (await ownDeck({ config: { notify } })).up();
  await deck.start('shell', 'broken', '--', '-c', 'exit 3');
  await eventually('the hanging one is called', () => requests.some(({ path }) => path === '/hang'));
  await expect
    .poll(async () => (await recordOf(deck)).slice(2))
    .toEqual([
      'failure webhook-2 failed: the server answered with status 403',
      expect.stringMatching(/^failure ntfy failed: .*ECONNREFUSED/),
      'failure command failed: sh failed: no speaker',
      'failure webhook-3 sent',
    ]);
  await expect.poll(async () => (await recordOf(deck))[1]).toBe('failure webhook failed: no answer in 10 s');
  expect(await deck.ok('notifications')).not.toContain('s3cret');
});

test('notifications test tries every channel, and says so when there is none', async () => {
  const { url, requests } = await webhookServer();
  const deck = await (
    await ownDeck({ config: { notify: [{ ntfy: `${url}/topic` }, { webhook: `${url}/refuse` }] } })
  ).up();
  expect(await deck.run(['notifications', 'test'])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^ntfy +sent\nwebhook +failed/),
  });
  expect(requests).toHaveLength(2);
  const bare = await (await ownDeck()).up();
  expect(await bare.run(['notifications', 'test'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"notify"'),
  });
});

test.each([
  [{ ntfy: 'ntfy.example/topic' }, 'notify.0.ntfy: give an address that starts with http'],
  [{ ntfy: 'https://ntfy.example/topic', command: 'say hi' }, 'exactly one of'],
  [{ command: 'true', on: ['done'] }, 'notify.0.on.0'],
])('the channel %j stops the start, with the cause', async (channel, cause) => {
  const deck = await ownDeck({ config: { notify: [channel] } });
  expect(await deck.run(['up', '--detach'])).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});
