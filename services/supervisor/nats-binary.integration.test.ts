import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findNatsServer } from '#shared/bus/find-server.ts';
import { natsProgram, scratchFolder } from '#tests/rig/bus.ts';
import { fetchNatsServer, fromRelease } from './nats-binary.ts';

/** Serves the real program on loopback, laid out as the maker's release is. */
async function serveRelease(options: { tampered: boolean }) {
  const name = `nats-server-v2.10.29-linux-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const folder = scratchFolder();
  mkdirSync(join(folder, name));
  copyFileSync(await natsProgram(), join(folder, name, 'nats-server'));
  const archive = execFileSync('tar', ['-czf', '-', name], { cwd: folder, maxBuffer: 2 ** 27 });
  const files = {
    '/v2.10.29/SHA256SUMS': `${'0'.repeat(64)}  other.zip\n${createHash('sha256').update(archive).digest('hex')}  ${name}.tar.gz\n`,
    [`/v2.10.29/${name}.tar.gz`]: options.tampered ? Buffer.concat([archive, Buffer.alloc(1)]) : archive,
  };
  const server = createServer(({ url }, response) =>
    response.writeHead(url in files ? 200 : 404).end(files[url]),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return fromRelease(`http://127.0.0.1:${server.address().port}`);
}

test('a release is used when the source before it fails', async () => {
  const bin = scratchFolder();
  const fetched = await fetchNatsServer(bin, [
    () => Promise.reject(new Error('no apt')),
    await serveRelease({ tampered: false }),
  ]);
  expect(await findNatsServer(bin)).toEqual(fetched);
  expect(readdirSync(bin)).toEqual(['nats-server']);
});

test('a release that does not match its checksum is refused, and leaves nothing behind', async () => {
  const bin = scratchFolder();
  await expect(fetchNatsServer(bin, [await serveRelease({ tampered: true })])).rejects.toThrow(
    'does not match its published checksum',
  );
  expect(readdirSync(bin)).toEqual([]);
});

test('a server older than 2.9 is passed over', async () => {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'nats-server'), '#!/bin/sh\necho nats-server: v2.8.4\n', { mode: 0o755 });
  expect((await findNatsServer(bin))?.path).not.toBe(join(bin, 'nats-server'));
});
