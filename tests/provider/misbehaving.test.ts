import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '#shared/contract/limits.ts';
import { outline } from '#tests/rig/outline.ts';
import { add, answer, deck, eventsOf, historyOf, KEY, namesOn, send, sharedHub, told } from './hub.ts';
import { reply, stream, unrulyProvider } from './unruly.ts';

sharedHub();

test('its names are made safe, its agents are bounded, and one that vanishes is removed', async () => {
  const key = 'the-key-of-odd';
  const titles = ['Code review / EU', 'Code review: EU', '\u001b[2J>.*', '🙂', `key ${key}`, ''];
  const agents = titles.map((name, index) => ({ id: `a.${index} > ${key}`, name }));
  const provider = await unrulyProvider(agents);
  const { id: machine } = await add('odd', { url: provider.url, key });
  expect(await namesOn(machine)).toEqual(['Code-review-EU', 'Code-review-EU-2', '2J', 'agent', 'key-key', 'a.5-key']);
  const [vanishing, staying] = await Promise.all([deck.show('2J'), deck.show('agent')]);
  expect(staying.conversationId).toBe('a.3 > [key]');

  const listed = agents.splice(0);
  expect(await add('odd', { url: provider.url, key })).toMatchObject({
    agents: titles.length,
    problem: expect.stringContaining('lists no agents'),
  });
  agents.push(...listed.toSpliced(2, 2, { ...listed[3], name: 'smile' }));
  agents.unshift(...Array.from({ length: LIMITS.providerAgents }, (_, index) => ({ id: `b${index}`, name: 'many' })));
  await expect(add('odd', { url: provider.url, key: 'another-key' })).rejects.toThrow(/session 2J.*provider rm odd/);
  await add('odd', { url: provider.url, key });
  const again = await add('odd', { url: provider.url, key: 'another-key' });
  expect(again).toMatchObject({ id: machine, isNew: false, agents: LIMITS.providerAgents, omittedAgents: 5 });
  expect(again.problem).toBeNull();
  expect(await deck.show('smile')).toMatchObject({ id: staying.id });
  expect(await told(vanishing)).toEqual(['started', 'removed']);
  const store = new Database(join(deck.home.data, 'provider.db'), { readonly: true });
  onTestFinished(() => void store.close());
  const orphans = store.prepare('SELECT count(*) FROM events WHERE subject NOT IN (SELECT id FROM agents)').pluck();
  await expect.poll(() => orphans.get()).toBe(0);
});

test('its key is shown nowhere though it echoes it, and is on the disk only sealed', async () => {
  const provider = await unrulyProvider([{ id: `a-${KEY}`, name: 'echo' }]);
  const filler = 'x'.repeat(LIMITS.eventTextChars - 10);
  provider.methods['agent.history'] = (response) =>
    reply(response, { result: { events: [{ kind: 'user_message', text: KEY }, { text: KEY }] } });
  provider.methods['agent.send'] = (response, { resume }) =>
    resume
      ? stream(response, { kind: 'turn_failed', error: { code: 'internal', message: KEY } })
      : stream(
          response,
          ...[...KEY].map((text) => ({ text })),
          { kind: 'tool_start', toolId: KEY, tool: KEY, input: { authorization: KEY } },
          { kind: 'tool_end' },
          ...[`${filler}${KEY.slice(0, 20)}`, `${KEY.slice(20)}${'😀'.repeat(20_000)}The end.`].map((text) => ({
            text,
          })),
          { kind: 'turn_input_required', prompt: `Is it ${KEY}?` },
        );
  provider.methods['agent.rename'] = (response) =>
    reply(response, { error: { code: 'invalid_request', message: KEY } });
  await add('echo', provider);
  const asking = await deck.send('echo', 'hello', 'waiting');
  await answer('echo', 'no');
  const failed = await deck.waitFor('echo', 'idle');
  await expect(deck.client.sessions.rename.mutate({ session: 'echo', name: 'x' })).rejects.toThrow('refused: [key]');

  const history = await historyOf('echo');
  const texts = history.flatMap(({ type, data }) => (type === 'session.text' ? data.text : []));
  expect(texts.splice(0, 2)).toEqual(['[key]', '[key]']);
  expect(texts.join('')).toBe(`${filler}[key]${'😀'.repeat(20_000)}The end.`);
  expect(texts.filter((text) => text.length > LIMITS.eventTextChars || !text.isWellFormed())).toEqual([]);
  expect(provider.called('agent.send')).toMatchObject([{ agentId: `a-${KEY}` }, { agentId: `a-${KEY}` }]);
  expect(await told(failed)).toContain('warning');
  const shown = [asking, failed, history, await deck.client.providers.list.query(), await deck.client.logs.query()];
  expect(JSON.stringify(shown)).not.toContain(KEY.slice(0, 8));

  expect(statSync(deck.home.providerKey).mode & 0o777).toBe(0o600);
  const filesWith = (text: string) =>
    readdirSync(deck.home.root, { recursive: true, withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))
      .filter((file) => readFileSync(file).includes(text));
  expect(filesWith('Is it [key]?')).not.toEqual([]);
  expect(filesWith(KEY)).toEqual([]);
});

test('a stream that is out of order or garbage still gives one turn with one end', async () => {
  const provider = await unrulyProvider([{ id: 'a', name: 'noisy' }]);
  const tool = { kind: 'tool_start', toolId: 't', title: 'build' };
  await add('loud', provider);
  provider.methods['agent.send'] = (response) =>
    stream(
      response,
      ...[{ kind: 'tool_end', toolId: 'never-started' }, tool, tool, { kind: 'from_the_future' }],
      ...[{ kind: 'turn_started', turnId: 'theirs', agentId: 'b' }, { kind: 'turn_completed' }],
      ...[{ text: 'Too late.' }, { kind: 'turn_failed' }],
    );
  await deck.send('noisy', 'one');
  provider.methods['agent.send'] = (response) => stream(response, ...Array(100).fill({ kind: 'done' }));
  const { lastTurn, ...session } = await deck.send('noisy', 'two');
  expect(lastTurn.recap).toMatch('malformed events in a row');
  expect(await told(session)).toEqual([
    ...['started', 'turn human', 'tool build', 'tool failed', 'end completed'],
    ...['turn human', 'warning', 'end failed'],
  ]);
  await expect.poll(() => provider.called('turn.cancel')).toEqual([{ turnId: lastTurn.turnId }]);
});

test('a cancel that fails is warned of, and tried again after a listing and before a prompt', async () => {
  const provider = await unrulyProvider([{ id: 'a', name: 'blip' }]);
  const { methods, called } = provider;
  const { 'turn.cancel': cancel, 'agent.send': behave } = methods;
  await add('patchy', provider);
  const breakTurn = async (): Promise<string> => {
    methods['turn.cancel'] = (response) => response.destroy();
    methods['agent.send'] = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end();
    const { promptId } = await send('blip', 'go');
    await expect.poll(async () => outline(await historyOf('blip')).slice(-2)).toEqual(['end failed', 'warning']);
    return promptId;
  };
  const taken: unknown[] = [];
  const mend = (): void => {
    methods['turn.cancel'] = (response, params) => taken.push(params.turnId) && cancel(response, params);
    methods['agent.send'] = (response, params) => taken.push('prompt') && behave(response, params);
  };

  const first = await breakTurn();
  mend();
  await add('patchy', provider);
  await expect.poll(() => taken).toEqual([first]);
  const second = await breakTurn();
  mend();
  await deck.send('blip', 'again');
  expect(taken).toEqual([first, second, 'prompt']);

  methods['agent.send'] = () => {};
  await deck.client.sessions.send.mutate({ session: 'blip', text: 'unheard', idempotencyKey: 'held' });
  await expect.poll(() => called('agent.send')).toHaveLength(4);
  expect(await deck.run(['session', 'send', 'blip', 'unheard', '--key', 'held', '--timeout', '0.1'])).toMatchObject({
    status: 124,
    stderr: expect.stringContaining('the prompt was sent'),
  });
});

test('a prompt or an answer fails only if it surely did not arrive, and a turn in doubt is cancelled', async () => {
  const provider = await unrulyProvider([{ id: 'a', name: 'flaky' }]);
  const { methods, called } = provider;
  const refuse = (response) => reply(response, { error: { code: 'rate_limited', message: 'Try later.' } });
  const { id: machine } = await add('shaky', provider);

  methods['agent.send'] = refuse;
  expect(await send('flaky', 'one')).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('Try later.'),
  });
  methods['agent.send'] = (response) => response.destroy();
  const { status, promptId: turnId } = await send('flaky', 'two');
  expect(status).toBe('unknown');

  methods['agent.send'] = (response) => stream(response, { kind: 'turn_input_required', prompt: 'Sure?' });
  await deck.send('flaky', 'three', 'waiting');
  expect(called('turn.cancel')).toEqual([{ turnId }]);
  methods['agent.send'] = refuse;
  await expect(answer('flaky', 'yes')).rejects.toThrow('Try later.');
  methods['agent.send'] = (response) => response.destroy();
  await expect(answer('flaky', 'yes')).rejects.toThrow('may not have arrived');

  methods['agent.send'] = (response) => stream(response, { text: 'I never stop.' });
  await deck.send('flaky', 'four', 'working');
  methods['turn.cancel'] = refuse;
  await deck.client.sessions.interrupt.mutate({ session: 'flaky' });
  expect((await told(await deck.show('flaky'))).filter((line) => !line.startsWith('text'))).toEqual([
    ...['started', 'turn human', 'asked choice', 'closed choice', 'end failed'],
    ...['turn human', 'warning', 'end interrupted'],
  ]);

  // From here on, a listing gets no reply at all.
  methods['agent.list'] = () => {};
  methods['agent.send'] = refuse;
  const listings = called('agent.list').length;
  await send('flaky', 'five');
  await expect.poll(() => called('agent.list').length).toBeGreaterThan(listings);
  expect(await deck.client.sessions.list.query()).toMatchObject({ sessions: [{ name: 'flaky' }], unreachable: [] });

  await provider.close();
  expect(await send('flaky', 'six')).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/cannot reach/),
  });
  await expect
    .poll(() => deck.client.sessions.list.query())
    .toMatchObject({
      sessions: [{ name: 'flaky', stale: true }],
      unreachable: [{ machine, reason: expect.stringMatching(/^shaky is out of reach: cannot reach/) }],
    });
  expect(await deck.client.status.query()).toMatchObject({ problems: [] });
  const news = await eventsOf(`od.evt.*.provider.${machine}.>`);
  expect(news.map(({ type }) => type)).toEqual(['provider.added', 'provider.unreachable']);
});
