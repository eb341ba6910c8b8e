import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Deck } from '#tests/rig/deck.ts';
import { publishFirmware } from '#tests/rig/firmware.ts';
import { eventually } from '#tests/rig/listeners.ts';
import { HELLOS, ScriptedDevice } from '#tests/rig/scripted-device.ts';
import { Simulator } from '#tests/rig/simulator.ts';

const folder = mkdtempSync(join(tmpdir(), 'odctl-firmware-'));
let deck: Deck;

beforeAll(async () => {
  const { channel } = publishFirmware(folder, { version: '0.0.1' });
  deck = await (await Deck.create({ config: { device: { firmware: channel } } })).up();
});
afterAll(async () => {
  await deck?.dispose();
  rmSync(folder, { recursive: true });
});

const deviceAt = async ({ path }) =>
  (await deck.client.devices.list.query()).find((port) => port.path === path)?.device;
const updatesOf = async (mac) => {
  const { events } = await deck.client.events.list.query({
    match: `od.evt.*.device.${mac.toLowerCase().replaceAll(':', '')}.update.*`,
  });
  return events.map(({ type, data }) => [type.split('.').at(-1), data.reason].filter(Boolean).join(': '));
};

async function attach(device) {
  await deck.client.devices.attach.mutate({ path: device.path, temporary: true });
  return device;
}

async function simulator(version) {
  const device = await Simulator.start({ version });
  onTestFinished(() => device.dispose());
  return device;
}

test('an update survives an unplug halfway, and a development build is offered none', async () => {
  const { image } = publishFirmware(folder, { version: '1.1.0', bytes: 1024 * 1024 });
  const [device, development] = await Promise.all([simulator('1.0.0'), simulator('1.0.0-dev').then(attach)]);
  await Promise.all([device.unplugDuringUpdate(image.length / 2), attach(device)]);
  await device.plug();
  expect(device.version).toBe('1.0.0');
  await device.waitForVersion('1.1.0');
  await expect
    .poll(() => updatesOf(device.mac))
    .toEqual(['started', 'failed: it was unplugged', 'started', 'finished']);
  expect(device.runningImage().equals(image)).toBe(true);

  expect(await deck.ok('device', 'update', development.path)).toMatch('no newer firmware');
  expect(await updatesOf(development.mac)).toEqual([]);
});

test('an image that does not come up is rolled back, and tried again only when asked for', async () => {
  publishFirmware(folder, { version: '2.0.0' });
  const device = await simulator('1.0.0');
  await Promise.all([device.unplugBeforeConfirming(), attach(device)]);
  await device.plug();
  await expect.poll(async () => (await deviceAt(device))?.updateProblem).toMatch('came back with 1.0.0');
  expect(await deck.ok('device', 'update', device.path)).toMatch('runs 2.0.0');
  await expect
    .poll(() => updatesOf(device.mac))
    .toEqual(['started', 'failed: the device came back with 1.0.0', 'started', 'finished']);
});

test('a stock device gets no more than its credit, no altered image, and three writes an hour', async () => {
  publishFirmware(folder, { product: 'harness', version: '0.0.59', claims: { sha256: 'a'.repeat(64) } });
  const device = await attach(await ScriptedDevice.plug(join(deck.folder, 'stock')));
  onTestFinished(() => device.unplug());
  await device.greet(HELLOS.classic);
  await expect.poll(async () => (await deviceAt(device)).updateProblem).toMatch('SHA-256');
  expect(device.messages.filter(({ t }) => t === 'fw.offer')).toEqual([]);

  const { image } = publishFirmware(folder, { product: 'harness', version: '0.0.59', bytes: 30_000 });
  const offer = () => deck.client.devices.update.mutate({ device: device.path });
  /** The reply to this comes after any slice that the messages before it have caused. */
  const slicesAfter = async (message) => {
    device.send(message);
    await device.ask({ t: 'swarms.list' }, 'swarms');
    return device.slices.length;
  };
  await offer();
  expect(await device.next('fw.offer')).toMatchObject({ version: '0.0.59', size: 30_000 });
  expect(await slicesAfter({ t: 'fw.accept' })).toBe(2);
  expect(await slicesAfter({ t: 'fw.progress', written: 25_000 })).toBe(2);
  expect(await slicesAfter({ t: 'fw.progress', written: 8192 })).toBe(3);
  expect(await slicesAfter({ t: 'fw.progress', written: 8192 })).toBe(3);
  expect(await slicesAfter({ t: 'fw.progress', written: 16_384 })).toBe(4);
  expect(Buffer.concat(device.slices).equals(image)).toBe(true);

  for (let write = 1; write < 3; write++) {
    await slicesAfter({ t: 'fw.error', message: 'bad hash' });
    await offer();
    await slicesAfter({ t: 'fw.accept' });
  }
  await slicesAfter({ t: 'fw.error', message: 'bad hash' });
  await expect(offer()).rejects.toThrow('3 times in the last hour');
  await eventually('the refusal is an event', async () =>
    (await updatesOf(HELLOS.classic.mac)).includes('failed: the device said: bad hash'),
  );
});
