import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ownBus } from '#tests/rig/bus.ts';
import { subjectMatcher } from './subjects.ts';

test('a pattern matches what nats-server says it matches', async () => {
  const { connection } = (await ownBus()).bus;
  const tokens = (...choices: string[]) => fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(tokens('a', 'ab', '*'), fc.boolean(), tokens('a', 'ab'), async (wanted, open, actual) => {
      const pattern = ['od.evt', ...wanted, ...(open ? ['>'] : [])].join('.');
      const subject = ['od.evt', ...actual].join('.');
      const subscription = connection.subscribe(pattern);
      connection.publish(subject);
      await connection.flush();
      expect(subjectMatcher(pattern)(subject)).toBe(subscription.getReceived() === 1);
      subscription.unsubscribe();
    }),
  );
});
