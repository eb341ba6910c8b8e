import { expect, test } from 'vitest';
import { Child, type ChildSpec } from './child.ts';

function supervise(script: string, more: Partial<ChildSpec> = {}) {
  const errors: string[] = [];
  const log = { warn: () => {}, error: (message: string) => errors.push(message) };
  return {
    errors,
    child: new Child(
      { name: 'sample', command: ['sh', '-c', script], readyLine: /^ready$/, logLine: /./, ...more },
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

test('a broken process is kept while there is an obstacle, and replaced once that has gone', async () => {
  let obstacle: string | null = null;
  const script = "trap 'echo broken' USR1; echo ready; while sleep 0.05; do :; done";
  const { child, errors } = supervise(script, { brokenLine: /^broken$/, obstacle: () => obstacle });
  await child.start();
  const first = child.process;
  obstacle = 'no room';
  process.kill(first.pid, 'SIGUSR1');
  await expect.poll(() => errors).toEqual(['sample waits to start again: no room']);
  expect(child.process).toBe(first);
  obstacle = null;
  await expect.poll(() => (child.process ?? first).pid).not.toBe(first.pid);
  await child.stop();
});

test('an obstacle to the very first start is an error', async () => {
  await expect(supervise('echo ready', { obstacle: () => 'no room' }).child.start()).rejects.toThrow(
    'sample did not start: no room',
  );
});
