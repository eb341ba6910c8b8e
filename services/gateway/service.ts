import { rmSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { hasErrno, messageOf, OverdeckError } from '#shared/contract/errors.ts';
import type { Config } from '#shared/home/config.ts';
import { writePrivateFile } from '#shared/home/files.ts';
import type { StartService } from '#shared/service.ts';
import { openStore } from '#shared/store/open.ts';
import { EventFeed } from './event-feed.ts';
import { Inbox } from './inbox.ts';
import { Machines } from './machines.ts';
import { createGatewayRouter } from './router.ts';
import { MIGRATIONS } from './schema.ts';
import { createServer } from './server.ts';
import { Tokens } from './tokens.ts';

export const startGateway: StartService = async (context) => {
  const { home, config, machine, bus, stream, log } = context;
  const store = openStore(home, 'gateway', MIGRATIONS);
  const tokens = new Tokens(store, home);
  const feed = new EventFeed(stream);
  const router = createGatewayRouter({
    context,
    feed,
    tokens,
    machines: new Machines(bus, [machine]),
    inbox: new Inbox(store),
  });
  const server = await createServer({ router, tokens, hostNames: [config.listen, ...config.allowedHosts], log });
  await server.listen({ host: config.listen, port: config.port }).catch((error: unknown) => {
    const problem = hasErrno(error, 'EADDRINUSE') ? 'the port is in use' : messageOf(error);
    throw new OverdeckError(
      'FAILED',
      `cannot listen on ${config.listen} port ${config.port}: ${problem}. Choose another with --port or --listen.`,
    );
  });
  writePrivateFile(home.gatewayAddress, `${urlOf(config)}\n`);
  log.info(`listening on ${urlOf(config)}`);

  return {
    async stop() {
      rmSync(home.gatewayAddress, { force: true });
      await server.close();
      feed.close();
      store.close();
    },
  };
};

/** An address at which this machine can reach the gateway. */
function urlOf({ listen, port }: Config): string {
  const host = listen === '0.0.0.0' || listen === '::' ? '127.0.0.1' : listen;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
