import { expect, onTestFinished, test } from 'vitest';
import { ownBus } from '#tests/rig/bus.ts';
import { OverdeckError } from '../contract/errors.ts';
import { Channel } from './channel.ts';
import { Bus } from './connect.ts';

async function setUp(connections: number) {
  const { bus, identity } = await ownBus();
  const other = await Bus.connect(identity);
  onTestFinished(() => other.close());
  const end = (name: 'caller' | 'service') => {
    const heard: string[] = [];
    const channel = new Channel(
      name === 'service' && connections === 2 ? other : bus,
      { machine: 'box', id: 'c1', end: name },
      {
        onData: (data) => heard.push(Buffer.from(data).toString()),
        onClose: ({ code, message }) => heard.push(`${code}: ${message}`),
      },
    );
    onTestFinished(() => channel.close(new OverdeckError('FAILED', 'the test is over')));
    return { channel, heard, say: (text: string) => channel.send(Buffer.from(text)) };
  };
  const ends = { caller: end('caller'), service: end('service') };
  await Promise.all([bus, other].map(({ connection }) => connection.flush()));
  return { bus, ...ends };
}

test.each([1, 2])('on %i connections, messages arrive in order, and a close tells both ends once', async (count) => {
  const { caller, service } = await setUp(count);
  for (const text of ['a', '', 'b']) caller.say(text);
  caller.channel.close(new OverdeckError('FORBIDDEN', 'no\nmore'));
  await expect.poll(() => service.heard).toEqual(['a', '', 'b', 'FORBIDDEN: no\nmore']);
  expect(caller.heard).toEqual(['FORBIDDEN: no\nmore']);
});

test('a message that is lost closes the channel, and what follows it is not passed on', async () => {
  const { bus, caller, service } = await setUp(2);
  caller.say('before');
  bus.connected = false;
  caller.say('lost');
  bus.connected = true;
  caller.say('after');
  await expect.poll(() => service.heard).toEqual(['before', expect.stringContaining('a message was lost')]);
});

test('two ends on one connection need no server', async () => {
  const { bus, caller, service } = await setUp(1);
  bus.connected = false;
  caller.say('there');
  service.say('back');
  await expect.poll(() => [service.heard, caller.heard]).toEqual([['there'], ['back']]);
});
