import { join } from 'node:path';
import { READER_USER, SERVICE_USER } from '#shared/bus/connect.ts';
import { LIVE_PREFIX, STREAM_NAME } from '#shared/contract/subjects.ts';
import { freePort, probePort } from '#shared/exec/free-port.ts';
import { type Settings, saveIdentity } from '#shared/home/config.ts';
import { ensurePrivateFolder, writePrivateFile } from '#shared/home/files.ts';
import type { ChildSpec } from './child.ts';

/** All that replay needs: reading the stream, and consumers of one's own. Nothing here changes the stream. */
const READER_MAY_PUBLISH = [
  '$JS.API.INFO',
  '$JS.API.STREAM.NAMES',
  '$JS.API.STREAM.LIST',
  `$JS.API.STREAM.INFO.${STREAM_NAME}`,
  `$JS.API.STREAM.MSG.GET.${STREAM_NAME}`,
  `$JS.API.CONSUMER.CREATE.${STREAM_NAME}`,
  `$JS.API.CONSUMER.CREATE.${STREAM_NAME}.>`,
  `$JS.API.CONSUMER.DURABLE.CREATE.${STREAM_NAME}.*`,
  `$JS.API.CONSUMER.INFO.${STREAM_NAME}.*`,
  `$JS.API.CONSUMER.DELETE.${STREAM_NAME}.*`,
  `$JS.API.CONSUMER.MSG.NEXT.${STREAM_NAME}.*`,
  `$JS.ACK.${STREAM_NAME}.>`,
  `$JS.FC.${STREAM_NAME}.>`,
];

/** Writes the home's NATS configuration, and says how to run the server. */
export async function prepareNatsServer({ home, identity, config }: Settings, program: string): Promise<ChildSpec> {
  // The port is kept from run to run so that scripts' logins stay good, unless another program has taken it.
  await probePort(identity.bus.port, '127.0.0.1').catch(async () => {
    identity.bus.port = await freePort();
    saveIdentity(home, identity);
  });
  ensurePrivateFolder(home.nats);
  const file = join(home.nats, 'nats.conf');
  const permissions = {
    publish: { allow: READER_MAY_PUBLISH },
    subscribe: { allow: [`${LIVE_PREFIX}.>`, '_INBOX.>'] },
  };
  const settings = {
    server_name: identity.machine,
    listen: `127.0.0.1:${identity.bus.port}`,
    logtime: false,
    jetstream: {
      store_dir: home.nats,
      max_memory_store: 0,
      max_file_store: Math.max(4096, 2 * config.stream.maxMegabytes) * 2 ** 20,
    },
    authorization: {
      users: [
        { user: SERVICE_USER, password: identity.bus.servicePassword },
        { user: READER_USER, password: identity.bus.readerPassword, permissions },
      ],
    },
  };
  writePrivateFile(file, JSON.stringify(settings, null, 2));
  return {
    name: 'nats',
    command: [program, '--config', file],
    readyLine: /\[INF\] Server is ready/,
    logLine: /^(?!.*(\[INF\]|Plaintext passwords))/,
  };
}
