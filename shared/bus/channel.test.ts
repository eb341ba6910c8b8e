import { expect, onTestFinished, test } from 'vitest';
import { ownBus } from '#tests/rig/bus.ts';
import { OverdeckError } from '../contract/errors.ts';
import { Channel } from './channel.ts';

async function setUp() {
  const { bus } = await ownBus();
  const end = (name: 'caller' | 'service') => {
    const heard: string[] = [];
    const channel = new Channel(
      bus,
      { machine: 'box', id: 'c1', end: name },
      {
        onData: (data) => heard.push(Buffer.from(data).toString()),
        onClose: ({ code, message }) => heard.push(`${code}: ${message}`),
      },
    );
    onTestFinished(() => channel.close(new OverdeckError('FAILED', 'the test is over')));
    return { channel, heard, say: (text: string) => channel.send(Buffer.from(text)) };
  };
  return { bus, caller: end('caller'), service: end('service') };
}

test('messages arrive in order, and a close brings its reason to both ends once', async () => {
  const { caller, service } = await setUp();
  for (const text of ['a', '', 'b']) caller.say(text);
  caller.channel.close(new OverdeckError('FORBIDDEN', 'no\nmore'));
  await expect.poll(() => service.heard).toEqual(['a', '', 'b', 'FORBIDDEN: no\nmore']);
  expect(caller.heard).toEqual(['FORBIDDEN: no\nmore']);
});

test('a message that is lost closes the channel, and what follows it is not passed on', async () => {
  const { bus, caller, service } = await setUp();
  caller.say('before');
  bus.connected = false;
  caller.say('lost');
  bus.connected = true;
  caller.say('after');
  await expect.poll(() => service.heard).toEqual(['before', expect.stringContaining('a message was lost')]);
});
