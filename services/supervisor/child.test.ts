import { expect, test } from 'vitest';
import { Child } from './child.ts';

function supervise(script: string) {
  const errors: string[] = [];
  const log = { warn: () => {}, error: (message: string) => errors.push(message) };
  return {
    errors,
    child: new Child(
      { name: 'sample', command: ['sh', '-c', script], readyLine: /^ready$/, logLine: /./ },
      { log, onChange: () => {} },
    ),
  };
}

test('a process that keeps ending is started again after ever longer waits', async () => {
  const { child, errors } = supervise('echo ready; exit 7');
  await child.start();
  await expect.poll(() => errors.length).toBeGreaterThanOrEqual(3);
  await child.stop();
  expect(errors.slice(0, 3)).toEqual(
    [200, 400, 800].map((ms) => `sample ended (status 7); starting it again in ${ms} ms`),
  );
});

test('one that never gets ready fails the start with its last words', async () => {
  await expect(supervise('echo bad config >&2; exit 1').child.start()).rejects.toThrow(
    'sample did not start: bad config',
  );
});
