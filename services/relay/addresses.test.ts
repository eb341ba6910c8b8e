import { expect, test } from 'vitest';
import { isLoopback } from '#shared/contract/loopback.ts';
import { subscriberOf } from './addresses.ts';

test.each([
  ['192.0.2.7', '192.0.2.7'],
  ['192.0.2.7:50123', '192.0.2.7'],
  ['::ffff:192.0.2.7', '192.0.2.7'],
  ['2001:db8:1:2:3:4:5:6', '2001:db8:1:2'],
  ['[2001:0DB8:1:2::9]:443', '2001:db8:1:2'],
  ['2001:db8::1:2:3:4:5', '2001:db8:0:1'],
  ['::1', '0:0:0:0'],
  ['anything else', 'unknown'],
])('%s counts as %s', (address, subscriber) => expect(subscriberOf(address)).toBe(subscriber));

test('a name that only begins like a loopback address is not one', () => {
  const hosts = ['127.0.0.2', '::1', 'localhost', '127.0.0.1.example.org', 'localhost.example.org', '0.0.0.0', '::'];
  expect(hosts.filter(isLoopback)).toEqual(['127.0.0.2', '::1', 'localhost']);
});
