import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { localShell } from '#shared/exec/script.ts';
import type { SshConnection } from '#shared/ssh/connection.ts';
import { scratchFolder } from '#tests/rig/bus.ts';
import { Buildbox } from './buildbox.ts';
import type { RunRecord } from './schema.ts';

const connection = { ...localShell, lost: new AbortController().signal, close() {} } as SshConnection;

/** A run whose host is a scratch folder. */
function runIn(folder: string): RunRecord {
  const id = 'r000000000001';
  const onHost = { prefix: join(folder, id), runtime: 'bwrap' };
  mkdirSync(join(onHost.prefix, 'work'), { recursive: true });
  return { id, host: 'box', sandbox: 'bubblewrap', onHost } as RunRecord;
}

test('secrets that arrive after the teardown do not stay on the host', async () => {
  const folder = scratchFolder();
  const box = new Buildbox(connection, runIn(folder));
  const { prefix } = await box.tearDown();
  await box.tidy(prefix ?? '', 'remove');

  const failure = await box.deliver({ route: 'odr_late', key: 'odg_late' }, 'the task').catch(String);
  expect([readdirSync(folder), failure]).toEqual([[], expect.stringContaining('torn down')]);
});
