import { expect, test } from 'vitest';
import { breaks, describeContract, releasedContract } from './contract.ts';

const released = releasedContract();

test('nothing that was released is gone, and all that is public is written down', async () => {
  const current = await describeContract();
  expect(breaks(released, current)).toEqual([]);
  const known = new Set(released);
  expect(
    current.filter((line) => !known.has(line)),
    '`npm run freeze` adds these to the contract',
  ).toEqual([]);
});

test.each([
  'command odctl session send: --queue',
  'mutation sessions.send',
  'takes sessions.send:.text string',
  'gives sessions.show:.state =waiting',
  'event session.turn.ended:.usage.cacheRead number',
  'config .stream.maxAgeDays number',
])('taking away "%s" is a break', (line) => {
  expect(
    breaks(
      released,
      released.filter((other) => other !== line),
    ),
  ).toEqual([`removed: ${line}`]);
});

test('a new demand is a break, unless it comes with something new', () => {
  const onOld = ['takes sessions.send:.colour!', 'takes status:.colour!', 'command odctl inbox: --colour!'];
  const onNew = [
    'takes sessions.paint:.colour!',
    'takes sessions.send:.paint.colour!',
    'command odctl paint: --colour!',
  ];
  expect(breaks(released, [...released, ...onOld, ...onNew])).toEqual(onOld.map((line) => `demanded: ${line}`));
});
