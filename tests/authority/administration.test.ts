import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient, localConnection } from '#clients/sdk/index.ts';
import { addRoute, authorityStatus } from '#tests/rig/authority.ts';
import type { Deck } from '#tests/rig/deck.ts';
import { ownDeck, sharedDeck } from '#tests/rig/fixtures.ts';
import { sparePort } from '#tests/rig/ports.ts';
import { crashAuthority, filesHolding, listenersOf, ownGrant, ownUpstream } from '#tests/rig/proxy.ts';

describe('on one deck', () => {
  let deck: Deck;
  sharedDeck((started) => {
    deck = started;
  });
  const authority = (args: string[], input?: string) => deck.run(['authority', ...args], { input });

  test('a key, a route id and a grant are each in their own file alone, and are never shown', async () => {
    const upstream = await ownUpstream();
    const keyFile = join(deck.folder, 'grant.key');
    const flags = ['--provider', 'Claude', '--upstream', `${upstream.url}/v1/`];
    const added = await authority(['account', 'add', 'work', ...flags], '\ufeffsk-planted-key\r\n\r\n');
    const route = await addRoute(deck, 'main', 'claude', 'work');
    const minted = await authority(['--json', 'grant', 'mint', '--route', 'main', '--out', keyFile, '--ttl', '1h']);
    const key = readFileSync(keyFile, 'utf8');
    const { url } = await authorityStatus(deck);
    await fetch(`${url}/claude/v1/messages`, { method: 'POST', headers: { 'x-api-key': key }, body: '{}' });
    expect(upstream.received).toMatchObject([{ url: '/v1/messages', key: 'sk-planted-key' }]);
    expect(JSON.parse(minted.stdout)).toMatchObject({ fingerprint: expect.stringMatching(/^[0-9a-f]{12}$/) });

    const listings = [
      ['status'],
      ['account', 'ls'],
      ['route', 'ls'],
      ['grant', 'ls'],
      ['usage'],
      ['audit', '-n', '99'],
    ];
    const slips = [
      ['grant', 'revoke', key],
      ['route', 'rm', route.id],
      ['account', 'rm', 'sk-planted-key'],
    ];
    const commands = [...listings, ...listings.map((args) => ['--json', ...args]), ...slips];
    const shown = [added, minted, ...(await Promise.all(commands.map((args) => authority(args))))];
    const everything = JSON.stringify([shown, await deck.ok('events', '--all', '--json')]);
    expect(everything).toContain(route.fingerprint);
    for (const secret of ['sk-planted-key', route.id, key]) expect(everything).not.toContain(secret);
    expect(filesHolding(deck.folder, 'sk-planted-key', route.id, key).sort()).toEqual([keyFile, route.file]);
    for (const file of [keyFile, route.file, deck.home.authorityKey]) expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await authorityStatus(deck)).toMatchObject({ providerCredentials: 1, routes: 1, grants: 1 });

    expect(await deck.json('authority', 'route', 'rm', 'main')).toEqual({ name: 'main', revokedGrants: 1 });
    expect((await fetch(`${url}/route/status`, { headers: { 'x-api-key': key } })).status).toBe(401);
  });

  test('bad input names its cause, and changes nothing', async () => {
    const before = await deck.json('authority', 'audit');
    const notes = join(deck.folder, 'notes.txt');
    writeFileSync(notes, 'mine');
    const add = ['account', 'add', 'x', '--provider', 'claude'];
    const cases: [string[], string, string?][] = [
      [add, 'no key on stdin', '\n'],
      [add, 'on one line', 'export KEY=sk-1'],
      [add, 'no NAME=', 'CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-abc'],
      [add, 'no quotes', '"sk-1"'],
      [add, '--provider codex', 'sk-proj-1'],
      [add, "Anthropic's terms", 'sk-ant-oat01-abc'],
      [[...add, '--upstream', 'https://user:pass@example.com'], 'no login', 'sk-1'],
      [['account', 'add', 'x', '--provider', 'gemini'], 'claude', 'sk-1'],
      [['route', 'add', 'r', '--provider', 'codex', '--out', notes], 'already something else'],
      [['route', 'add', 'r', '--provider', 'codex', '--out', '/nowhere/r'], 'cannot write'],
      [['grant', 'mint', '--route', 'none', '--out', 'k'], 'there is no route'],
      [['grant', 'mint', '--route', 'none', '--out', 'k', '--ttl', '2d'], 'at most 24 hours'],
    ];
    for (const [args, cause, input] of cases) expect((await authority(args, input)).stderr).toContain(cause);
    expect(await deck.json('authority', 'audit')).toEqual(before);
    expect(readFileSync(notes, 'utf8')).toBe('mine');
  });

  test('a token below admin can look, and cannot mint', async () => {
    const { token } = await deck.client.tokens.add.mutate({ name: 'phone', scope: 'operate' });
    const phone = createClient({ ...localConnection(deck.home), token });
    expect(await phone.authority.status.query()).toMatchObject({ gateway: 'ready' });
    await expect(phone.authority.mintGrant.mutate({ route: 'any' })).rejects.toThrow('admin scope');
  });

  test('the edge binds one named address, and forwards only the proxy and route status', async () => {
    for (const wildcard of ['0.0.0.0', '0.0.0.0:9', '::', '[::]:9', '[::ffff:0.0.0.0]', '0', '*', ':31416'])
      expect(await authority(['edge', wildcard])).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('wildcard'),
      });
    const address = `127.0.0.2:${await sparePort()}`;
    const { url: origin } = await deck.json('authority', 'edge', address);
    expect((await authority(['edge', '10.255.255.1'])).stderr).toContain('no such address');
    await crashAuthority(deck);
    const { url } = await authorityStatus(deck);
    expect(listenersOf(deck.pidOf('edge'))).toEqual([new URL(url ?? '').host, address]);

    const { ask, upstream, grant } = await ownGrant(deck, 'codex');
    expect((await ask({ origin })).status).toBe(200);
    expect((await ask({ origin, method: 'GET', path: '/route/status' })).text).toContain('"state":"ready"');
    const headers = { authorization: `Bearer ${localConnection(deck.home).token}` };
    for (const path of ['/', '/trpc/authority.status', '/route/status/..'])
      expect((await ask({ origin, method: 'GET', path, headers })).status).toBe(404);
    expect((await ask({ origin, headers })).status).toBe(401);

    upstream.answer = () => {};
    const leaving = new AbortController();
    fetch(`${origin}/codex/v1/responses`, {
      method: 'POST',
      headers: { 'x-api-key': grant.key },
      signal: leaving.signal,
    }).catch(String);
    await expect.poll(() => upstream.received.length).toBe(2);
    leaving.abort();
    await expect.poll(() => upstream.received[1]?.response.destroyed).toBe(true);

    await deck.ok('authority', 'edge', 'off');
    expect(listenersOf(deck.pidOf('edge'))).toHaveLength(1);
  });

  test('without its key file the accounts are dead, and with it back they work', async () => {
    const { ask } = await ownGrant(deck, 'claude');
    renameSync(deck.home.authorityKey, `${deck.home.authorityKey}.away`);
    await crashAuthority(deck);
    expect(await ask()).toMatchObject({ status: 503, text: expect.stringContaining('authority.key does not open it') });
    renameSync(`${deck.home.authorityKey}.away`, deck.home.authorityKey);
    await crashAuthority(deck);
    expect((await ask()).status).toBe(200);
  });

  test('audit finds an entry that was changed, taken out or cut off the end', async () => {
    const { ask } = await ownGrant(deck, 'claude');
    await ask();
    const { entries, newest } = await deck.json('authority', 'audit', '-n', '1');
    expect(newest).toMatchObject([{ action: 'request', status: 200, usage: { input: 10, output: 5 } }]);
    const db = new Database(join(deck.home.data, 'authority.db'));
    onTestFinished(() => void db.close());
    const tamperings = [
      ['DELETE FROM audit WHERE seq = (SELECT max(seq) FROM audit)', `entry ${entries} is missing`],
      ['DELETE FROM audit WHERE seq = 3', 'entry 3 is missing'],
      ["UPDATE audit SET entry = replace(entry, 'action', 'Action') WHERE seq = 2", 'entry 2 was changed'],
    ];
    for (const [change = '', found] of tamperings) {
      db.exec(change);
      expect(await authority(['audit'])).toMatchObject({ status: 1, stderr: expect.stringContaining(found ?? '') });
    }
  });
});

test('a port or an address that is taken degrades the authority and stops nothing else, and the edge keeps trying', async () => {
  const [onProxyPort, onEdgePort] = [await ownUpstream(), await ownUpstream()];
  const config = { authorityPort: Number(new URL(onProxyPort.url).port), edge: new URL(onEdgePort.url).host };
  const deck = await (await ownDeck({ config })).up();
  const { status, stdout } = await deck.run(['authority', 'status', '--json']);
  expect([status, JSON.parse(stdout).gateway]).toEqual([1, 'degraded']);
  expect(JSON.parse(stdout).problems).toEqual([
    expect.stringContaining('authorityPort'),
    expect.stringContaining('in use'),
  ]);

  onEdgePort.close();
  await expect.poll(async () => (await authorityStatus(deck)).problems).toHaveLength(1);
});
