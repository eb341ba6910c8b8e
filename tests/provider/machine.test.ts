import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient, localConnection, waitForPrompt } from '#clients/sdk/index.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import { accessibilityFaults, button, sharedChromium, visit } from '#tests/rig/board.ts';
import { selfSigned } from '#tests/rig/certificate.ts';
import { SCREENS } from '#tests/rig/chromium.ts';
import type { Deck } from '#tests/rig/deck.ts';
import { sharedDeck } from '#tests/rig/fixtures.ts';
import { contractBreaches, outline } from '#tests/rig/outline.ts';
import { BAD_KEY, FIRST_AGENT, QUESTION, runTurn, startReferenceProvider } from '#tests/rig/provider.ts';
import { HELLOS, ScriptedDevice } from '#tests/rig/scripted-device.ts';
import { reply, stream, unrulyProvider } from './unruly.ts';

const KEY = 'sk-a-key-that-nobody-may-see';

let deck: Deck;
sharedDeck((started) => {
  deck = started;
});

async function add(name: string, { url, key = KEY }: { url: string; key?: string }) {
  onTestFinished(async () => void (await deck.client.providers.remove.mutate({ name }).catch(() => {})));
  return deck.client.providers.add.mutate({ name, url, key });
}

async function reference() {
  const provider = await startReferenceProvider();
  onTestFinished(() => provider.close());
  return provider;
}

/** Resolves with the prompt once it is no longer queued. */
async function send(session: string, text: string) {
  const { client } = deck;
  const { cursor: since } = await client.events.head.query();
  return waitForPrompt(client, await client.sessions.send.mutate({ session, text }), { since });
}

async function answer(session: string, text: string) {
  const { question } = await deck.show(session);
  return deck.client.sessions.answer.mutate({ session, questionId: question.questionId, answers: [{ text }] });
}

const eventsOf = async (match: string) => (await deck.client.events.list.query({ match, limit: 1000 })).events;
const historyOf = async (session: string) => (await deck.client.sessions.history.query({ session })).events;
const namesOn = async (machine: string) =>
  (await deck.client.sessions.list.query()).sessions.flatMap((row) => (row.machine === machine ? row.name : []));

/** A session's events from the stream, which must keep the contract. */
async function told({ id, machine }: { id: string; machine: string }) {
  const events = await eventsOf(`od.evt.${machine}.session.${id}.>`);
  expect(contractBreaches(events)).toEqual([]);
  return outline(events);
}

describe('the reference provider', () => {
  test("one inbox holds a tmux agent's question and a provider's, and both are answered from the CLI", async () => {
    expect(readdirSync(deck.home.data)).not.toContain('provider.db');
    const provider = await reference();
    await runTurn(provider.client, 'an old recap');
    const local = await deck.start('claude', 'api');
    const adding = ['provider', 'add', 'acme', '--url', provider.url];
    expect(await deck.run(adding, { input: BAD_KEY })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('The key is missing or wrong'),
    });
    expect((await deck.run(adding, { input: `${provider.key}\n` })).stdout).toMatch('Added acme, with 1 agent.');
    const hosted = await deck.show('acme/scripted');
    expect(hosted).toMatchObject({ engine: 'provider', machineName: 'acme', state: 'idle', lastTurn: null });

    const past = ['turn human', 'text The work is done, and a recap follows.', 'end completed'];
    expect(outline(await historyOf('scripted'))).toEqual(['started', ...past]);
    expect((await deck.client.inbox.list.query()).items).toEqual([]);

    const device = await ScriptedDevice.plug(join(deck.folder, 'port'));
    onTestFinished(() => device.unplug());
    await deck.client.devices.attach.mutate({ path: device.path, temporary: true });
    await device.greet(HELLOS.current);
    device.send({ t: 'machine.select', machineId: hosted.machine });
    expect(await device.next('agent', { id: hosted.id })).toMatchObject({ name: 'scripted', machine: 'acme' });

    await deck.ok('boss', 'tell scripted to ask me');
    expect(await device.next('question', { agentId: hosted.id })).toMatchObject({ questions: [{ q: QUESTION }] });
    await deck.send(
      'api',
      deck.model.script({ ask: [{ text: 'Which colour?', options: ['Red', 'Blue'] }] }, { say: 'Blue it is.' }),
      'waiting',
    );
    expect(await deck.json('inbox')).toMatchObject([
      { id: hosted.id, need: 'question', summary: QUESTION },
      { id: local.id, need: 'question', summary: 'Which colour?' },
    ]);

    await Promise.all([
      deck.ok('session', 'answer', 'scripted', 'the', 'main', 'one'),
      deck.ok('session', 'answer', 'api', 'Blue'),
    ]);
    await device.next('question.close', { agentId: hosted.id });
    await Promise.all([deck.waitFor('scripted', 'idle'), deck.waitFor('api', 'idle')]);
    expect((await deck.client.inbox.list.query()).items.map(({ summary }) => summary).sort()).toEqual([
      'Blue it is.',
      'You answered: the main one',
    ]);
    const live = [
      'turn human',
      'text I need to know one thing.',
      'asked choice',
      'answered the main one',
      'text You answered: the main one',
      'end completed',
    ];
    expect(await told(hosted)).toEqual(['started', ...live]);
    expect(outline(await historyOf('scripted'))).toEqual(['started', ...past, ...live]);
    expect(await deck.ok('session', 'peek', 'scripted')).toContain(
      [
        ...['> an old recap', 'The work is done, and a recap follows.', ''],
        ...['> tell scripted to ask me', 'I need to know one thing.', `? ${QUESTION}`],
        ...['> the main one', 'You answered: the main one'],
      ].join('\n'),
    );

    device.send({ t: 'turn.send', agentId: hosted.id, text: 'keep running' });
    await expect.poll(async () => (await deck.show('scripted')).currentTool).not.toBeNull();
    device.send({ t: 'turn.stop', agentId: hosted.id });
    expect((await deck.waitFor('scripted', 'idle')).lastTurn.outcome).toBe('interrupted');

    await deck.ok('session', 'rename', 'api', 'billing');
    expect(await deck.show('billing')).toMatchObject({ id: local.id });
    await deck.client.sessions.remove.mutate({ session: 'billing' });
    expect(await deck.ok('provider', 'ls')).toMatch(/acme +http\S+ +1 agent +ok/);
    await deck.ok('provider', 'rm', 'acme');
    expect((await deck.client.status.query()).machines).toHaveLength(1);
    expect((await told(hosted)).at(-1)).toBe('removed');
    expect((await provider.client.call('agent.list', {})).agents).toMatchObject([FIRST_AGENT]);
  });

  test('prompts wait their turn and go once, and every way that a turn ends is told once', async () => {
    const { sessions } = deck.client;
    const session = 'scripted';
    await add('acme', await reference());
    await deck.send(session, 'keep running', 'working');
    const queue = (text: string) => sessions.send.mutate({ session, text, idempotencyKey: 'once' });
    const queued = await queue('everything');
    expect(queued).toMatchObject({ status: 'queued', reason: 'the agent is still working on the last prompt' });
    expect(await queue('everything')).toMatchObject({ promptId: queued.promptId });
    await expect(queue('something else')).rejects.toThrow('used for a different prompt');
    await expect.poll(async () => (await deck.show(session)).currentTool).toBe('Wait: Wait for a cancel');
    expect(await sessions.interrupt.mutate({ session })).toEqual({ interrupted: true });
    expect((await deck.waitFor(session, 'idle')).lastTurn.recap).toBe('Read the notes and ran the tests');

    await deck.send(session, 'ask me', 'waiting');
    await sessions.send.mutate({ session, text: 'never mind' });
    expect(await sessions.unqueue.mutate({ session })).toMatchObject([{ text: 'never mind', status: 'failed' }]);
    expect(await sessions.interrupt.mutate({ session })).toEqual({ interrupted: true });
    expect(await sessions.interrupt.mutate({ session })).toEqual({ interrupted: false });
    expect((await deck.send(session, 'fail')).lastTurn.recap).toBe('The script failed, as it was asked to.');
    const cut = await deck.send(session, 'die');
    expect((await deck.client.inbox.list.query()).items).toMatchObject([
      { need: 'failure', summary: expect.stringMatching(/broke/) },
    ]);
    expect((await told(cut)).filter((line) => !line.startsWith('text'))).toEqual([
      'started',
      ...['turn human', 'tool Wait for a cancel', 'tool failed', 'end interrupted'],
      ...['turn human', 'tool notes.md', 'tool npm test', 'tool failed', 'tool ok', 'end completed'],
      ...['turn human', 'asked choice', 'closed choice', 'end interrupted'],
      ...['turn human', 'end failed', 'turn human', 'end failed'],
    ]);
  });

  test('agents are created, renamed and deleted at the provider, and what has no meaning there is refused', async () => {
    const provider = await reference();
    const { sessions, wip, fleet, providers, tokens, status } = deck.client;
    const theirs = async () => (await provider.client.call('agent.list', {})).agents.map(({ name }) => name);
    await add('acme', provider);
    await expect(sessions.remove.mutate({ session: 'scripted' })).rejects.toThrow('The last agent cannot be deleted.');
    const made = await deck.json('session', 'start', '--machine', 'acme', '--name', 'docs', '--prompt', 'hello');
    expect((await deck.waitFor('docs', 'idle')).lastTurn.recap).toBe('You said: hello');
    await sessions.start.mutate({ engine: 'claude', machine: 'ACME' });
    await expect(sessions.rename.mutate({ session: 'docs', name: 'agent' })).rejects.toThrow('already has a session');
    expect(await sessions.rename.mutate({ session: 'docs', name: 'manual' })).toMatchObject({ id: made.id });
    expect(await theirs()).toEqual(['scripted', 'manual', 'agent']);
    await sessions.remove.mutate({ session: 'manual' });
    expect(await theirs()).toEqual(['scripted', 'agent']);
    expect((await told(made)).slice(-2)).toEqual(['renamed', 'removed']);

    const session = 'scripted';
    const { machineName: hub } = await status.query();
    const refused = [
      () => sessions.attachment.query({ session }),
      () => sessions.scroll.mutate({ session, lines: 1 }),
      () => sessions.stop.mutate({ session }),
      () => sessions.resume.mutate({ session }),
      () => sessions.diff.query({ session }),
      () => sessions.move.mutate({ session, machine: hub }),
      () => sessions.start.mutate({ engine: 'shell', machine: 'acme' }),
      () => sessions.start.mutate({ engine: 'claude', machine: 'acme', route: 'work' }),
      () => wip.snapshot.mutate({ path: '.', machine: 'acme' }),
      () => fleet.add.mutate({ name: 'acme', destination: '127.0.0.1:1' }),
    ];
    for (const call of refused) await expect(call()).rejects.toThrow('acme is a provider');
    await expect(sessions.start.mutate({ engine: 'provider', machine: 'auto' })).rejects.toThrow(
      /has provider installed\.$/,
    );
    expect(await wip.atRisk.query({ fresh: true })).toEqual([]);
    expect(await fleet.list.query()).toMatchObject({ hosts: [] });

    const again = (name: string, url = provider.url) => providers.add.mutate({ name, url, key: provider.key });
    await expect(again(hub)).rejects.toThrow('already has a meaning');
    await expect(again('acme', 'http://127.0.0.1:1')).rejects.toThrow('acme is already');
    const { token } = await tokens.add.mutate({ name: 'operator', scope: 'operate' });
    const operator = createClient({ ...localConnection(deck.home), token });
    await expect(operator.providers.remove.mutate({ name: 'acme' })).rejects.toThrow('the admin scope');
  });
});

describe('a provider that misbehaves', () => {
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
});

test('after a crash an open turn ends once, an open question can be answered, and nothing is sent twice', async () => {
  const names = ['running', 'asking', 'unheard'];
  const provider = await unrulyProvider(names.map((name) => ({ id: name === 'asking' ? KEY : name, name })));
  const { methods, called } = provider;
  const behave = methods['agent.send'];
  methods['agent.send'] = (response, { agentId }) => {
    if (agentId === 'running') stream(response, { kind: 'tool_start', toolId: 't', title: 'build' });
    if (agentId === KEY) stream(response, { kind: 'turn_input_required', prompt: 'Sure?' });
  };
  await add('acme', provider);
  const running = await deck.send('running', 'first', 'working');
  await expect.poll(async () => (await deck.show('running')).currentTool).not.toBeNull();
  await deck.client.sessions.send.mutate({ session: 'running', text: 'queued' });
  const asking = await deck.send('asking', 'second', 'waiting');
  const { promptId } = await deck.client.sessions.send.mutate({ session: 'unheard', text: 'third' });
  await expect.poll(() => called('agent.send')).toHaveLength(3);

  await deck.crash();
  methods['agent.send'] = behave;
  methods['agent.history'] = (response) =>
    reply(response, { result: { events: [{ kind: 'user_message', text: 'first' }, { text: 'Built.' }] } });
  await deck.up();
  await answer('asking', 'yes');
  await Promise.all(names.map((name) => deck.waitFor(name, 'idle')));
  const ending = ['text Done.', 'end completed'];
  expect(await told(running)).toEqual([
    'started',
    'turn human',
    'tool build',
    'text Built.',
    'tool failed',
    'end failed',
    'turn human',
    ...ending,
  ]);
  expect(await told(asking)).toEqual(['started', 'turn human', 'asked choice', 'answered yes', ...ending]);
  expect(await deck.client.sessions.prompt.query({ session: 'unheard', promptId })).toMatchObject({
    status: 'unknown',
  });
  const sent = called('agent.send');
  expect(sent.map(({ message }) => message.text).sort()).toEqual(['first', 'queued', 'second', 'third', 'yes']);
  expect(sent.find(({ resume }) => resume)).toMatchObject({ agentId: KEY, turnId: asking.turnId });
  expect(
    called('turn.cancel')
      .map(({ turnId }) => turnId)
      .sort(),
  ).toEqual([running.turnId, promptId].sort());
});

test('a stop keeps what a turn had said, and without the sealing key a provider waits to be added again', async () => {
  const provider = await reference();
  const { id: machine } = await add('acme', provider);
  const running = await deck.send('scripted', 'keep running', 'working');
  await expect.poll(async () => (await deck.show('scripted')).currentTool).not.toBeNull();

  const echoing = await unrulyProvider([{ id: KEY, name: 'echo' }]);
  await add('echo', echoing);
  const echo = await deck.show('echo/echo');

  expect(await deck.ok('down')).toContain("A provider's running turn is cut off.");
  rmSync(deck.home.providerKey);
  await deck.up();
  await deck.waitFor('scripted', 'idle');
  expect(await told(running)).toEqual([
    ...['started', 'turn human', 'text Running until I am cancelled.'],
    ...['tool Wait for a cancel', 'warning', 'tool failed', 'end failed'],
  ]);
  await add('echo', echoing);
  expect(await deck.send('echo/echo', 'hello')).toMatchObject({ id: echo.id });
  expect(echoing.called('agent.send')).toMatchObject([{ agentId: KEY }]);
  const locked = expect.stringContaining("provider.key does not open the provider's key");
  expect(await send('scripted', 'hello')).toMatchObject({ status: 'failed', reason: locked });
  expect(await deck.client.providers.list.query()).toMatchObject([{ agents: 1, problem: locked }, { problem: null }]);
  expect(await add('acme', provider)).toMatchObject({ id: machine, problem: null });
  expect(await deck.send('scripted', 'hello')).toMatchObject({ id: running.id, lastTurn: { outcome: 'completed' } });
});

test('over HTTPS, a provider gets the key only if its certificate is trusted', async () => {
  const provider = await reference();
  const { cert, key } = selfSigned(deck, 'localhost');
  const front = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (socket) =>
    pipeline(socket, connect(Number(new URL(provider.url).port), '127.0.0.1'), socket, () => {}),
  );
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const url = `https://localhost:${front.address().port}`;
  await expect(add('acme', { url })).rejects.toThrow('self-signed certificate');

  await deck.ok('down');
  deck.env.NODE_EXTRA_CA_CERTS = cert;
  await deck.up();
  await add('acme', { url });
  expect((await deck.send('scripted', 'hello')).lastTurn.recap).toBe('You said: hello');
});

describe('the board', () => {
  const open = sharedChromium();

  test("creates, answers, renames and deletes a provider's agent, and offers no terminal", async () => {
    const provider = await reference();
    const page = await open(deck);
    await visit(page, 'sessions');
    await button(page, /New session/)
      .first()
      .click();
    const dialog = page.getByRole('dialog');
    await add('acme', provider);
    await dialog.getByLabel('Machine').selectOption({ label: 'acme' });
    expect(await dialog.locator('[name=cwd], [name=engine], [name=model]').count()).toBe(0);
    await dialog.getByLabel('Name').fill('docs');
    await dialog.getByLabel('First prompt').fill('<b>ask me</b>');
    await button(dialog, 'Start').click();

    await page.getByText('<b>ask me</b>').first().waitFor();
    await page.getByLabel('Your own words').fill('main');
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.setViewportSize(SCREENS.phone.viewport);
    await page.getByRole('link', { name: 'Back to the inbox' }).waitFor();
    const views = page.getByRole('navigation', { name: 'Views' });
    expect(await views.or(button(page, /^(Stop|Add to Terminals|Esc|Ctrl-C)/)).count()).toBe(0);
    await page.setViewportSize(SCREENS.desktop.viewport);
    await button(page, 'Answer').click();
    await page.getByText('You answered: main').waitFor();

    await button(page, 'Rename: docs').click();
    await dialog.getByLabel('Name').fill('manual');
    await button(dialog, 'Rename').click();
    await button(page, 'Remove: manual').click();
    await dialog.getByText('This deletes the agent and its history at acme.').waitFor();
    await button(dialog, 'Remove').click();
    await page.getByRole('heading', { name: 'acme 1 session' }).waitFor();
    await visit(page, 'fleet');
    await page.getByRole('article', { name: 'acme' }).getByText('1 agent').waitFor();
    expect((await provider.client.call('agent.list', {})).agents).toMatchObject([FIRST_AGENT]);
  });
});
