import { expect, test } from 'vitest';
import { connectPaired, pairByLink } from '#clients/sdk/relay.ts';
import { sharedRelayedDeck } from '#tests/rig/fixtures.ts';
import type { RelayedDeck } from '#tests/rig/relayed.ts';

let relayed: RelayedDeck;
sharedRelayedDeck((started) => {
  relayed = started;
});

const refusalOf = async (...args: string[]) => {
  const { status, stderr } = await relayed.deck.run(['pair', ...args]);
  return `${status} ${stderr}`;
};

test('a link pairs one browser, and the relay never sees its secret', async () => {
  const { deck } = relayed;
  const { url } = await deck.json('browser-link', '--name', 'tablet');
  const [first, second] = await Promise.allSettled([pairByLink(url), pairByLink(url)]).then((results) =>
    results.sort((a, b) => a.status.localeCompare(b.status)),
  );
  expect(first.status).toBe('fulfilled');
  expect(second).toMatchObject({ reason: { message: expect.stringContaining('already used') } });
  expect(relayed.leaked(url.split('/').at(-1))).toEqual([]);
  expect(await deck.json('peers')).toMatchObject([{ name: 'tablet', kind: 'browser', scope: 'operate' }]);
  expect((await deck.run(['browser-link', '--name', 'Tablet'])).stderr).toContain('already a peer named');
  expect(await deck.ok('browser-link')).toMatch(/#\/link\/.*\n[▀▄█ \n]{1000}/);
});

test('a code is forgiven its case and look-alikes, and a slip that is no guess does not spend it', async () => {
  expect(await refusalOf('AB1-0V2')).toMatch(/^1 .*nothing is waiting.*#\/pair\//);
  const { outcome } = await relayed.showCode('AB10V2');
  expect(await refusalOf('AB1')).toMatch(/^2 .*6 letters and digits/);
  expect(await refusalOf('AB10V2', '--machine')).toMatch(/^1 .*a browser is waiting/);
  const peer = await relayed.deck.json('pair', 'abl', 'ou2', '--scope', 'read');
  expect(peer.name).toMatch(/^owner-[\da-f]{6}$/);
  const { client, link } = await connectPaired(await outcome, { webRtc: false });
  expect((await client.status.query()).caller).toEqual({ name: peer.name, scope: 'read' });
  link.close();
  expect(relayed.leaked('AB10V2')).toEqual([]);
});

test('a machine is never paired as a browser, nor under the id of the hub', async () => {
  const { machine: hub } = await relayed.deck.json('relay', 'status');
  const { outcome } = await relayed.showCode('222222', hub);
  expect(await refusalOf('222222')).toContain('Add --machine');
  expect(await refusalOf('222222', '--machine')).toContain('already in this deck, as the hub');
  expect(await outcome).toMatchObject({ code: 'CONFLICT' });
  expect(await relayed.deck.json('fleet', 'ls')).toEqual([]);
});

test('a code has one guess, only the newest offer gets it, and three failures stop all tries', async () => {
  const peers = await relayed.deck.json('peers');
  const replaced = await relayed.showCode('AAAAAA');
  const impostor = await relayed.showCode('BBBBBB');
  expect(await replaced.outcome).toMatchObject({ message: expect.stringContaining('a newer code') });
  expect(await refusalOf('AAAAAA')).toContain('did not match');
  expect(await impostor.outcome).toMatchObject({ code: 'UNAUTHORIZED' });
  expect(await refusalOf('BBBBBB')).toContain('nothing is waiting');

  await relayed.showCode('AAAAAA');
  expect(await refusalOf('AAAAAA')).toContain('has had its one try');
  expect(await refusalOf('CCCCCC')).toContain('did not match');
  await relayed.showCode('DDDDDD');
  expect(await refusalOf('EEEEEE')).toContain('did not match');
  await relayed.showCode('FFFFFF');
  expect(await refusalOf('FFFFFF')).toMatch(/3 codes have failed lately. Try again in \d+ s/);
  expect((await relayed.deck.json('peers')).length).toBe(peers.length);
});
