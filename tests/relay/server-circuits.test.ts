import { expect, test } from 'vitest';
import { bytes, call, closed, enrol, logIn, ownRelay, read } from '#tests/rig/relay.ts';

test('carries frames both ways, and a hang-up after them', async () => {
  const relay = await ownRelay();
  const [phone, hub] = await call(await logIn(relay), await enrol(relay));
  phone.send(bytes('hello'));
  expect(await read(hub)).toBe('hello');
  hub.send(bytes('good'), bytes('bye'));
  hub.close();
  expect(await read(phone)).toBe('goodbye');
  expect((await closed(phone)).message).toBe('the other end hung up.');
  expect(await relay.stop()).toBe(0);
});
