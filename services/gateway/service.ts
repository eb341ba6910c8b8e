import { rmSync } from 'node:fs';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { listenProblem } from '#shared/exec/free-port.ts';
import { readCertificate } from '#shared/home/certificate.ts';
import { writePrivateFile } from '#shared/home/files.ts';
import type { StartService } from '#shared/service.ts';
import { openStore } from '#shared/store/open.ts';
import { systemClock } from '#shared/time/clock.ts';
import { addressesOf } from './addresses.ts';
import { EventFeed } from './event-feed.ts';
import { createServer } from './http/server.ts';
import { requireTlsFromOthers } from './http/tls.ts';
import { Inbox } from './inbox.ts';
import { LastKnown } from './last-known.ts';
import { Machines } from './machines.ts';
import { Health } from './monitoring/health.ts';
import { serveMonitoring } from './monitoring/routes.ts';
import { toChannels } from './notifications/channels.ts';
import { Notifier } from './notifications/notifier.ts';
import { Pages } from './notifications/pages.ts';
import { NotificationRecord } from './notifications/record.ts';
import { Overview } from './overview.ts';
import { Panes } from './panes.ts';
import type { Remote } from './relay/remote.ts';
import { readRelaySetting } from './relay/setting.ts';
import { createGatewayRouter, type GatewayRouter } from './router.ts';
import { Routing } from './routing.ts';
import { MIGRATIONS } from './schema.ts';
import { SessionList } from './session-list.ts';
import { SignIn } from './sign-in.ts';
import { Subscriptions } from './subscriptions.ts';
import { Tokens } from './tokens.ts';

export const startGateway: StartService = async (context) => {
  const { home, config, machine, bus, stream, log } = context;
  const certificate = config.tls ? readCertificate(home, config.tls) : null;
  const addresses = addressesOf(config, certificate);
  const { localUrl, publicUrl } = addresses;

  const store = openStore(home, 'gateway', MIGRATIONS);
  const tokens = new Tokens(store, home);
  const signIn = new SignIn(tokens);
  const subscriptions = new Subscriptions();
  const feed = new EventFeed(stream, subscriptions);
  const lastKnown = new LastKnown({ store, hub: machine, log });
  const machines = new Machines(bus, machine, lastKnown.joined());
  const sessionList = new SessionList(machines, feed, lastKnown);
  const routing = new Routing(machines, sessionList);
  const inbox = new Inbox(store);
  const panes = new Panes(store);
  const overview = new Overview({ sessionList, inbox, machines, panes, subscriptions });
  const notifications = {
    record: new NotificationRecord(store, systemClock),
    pages: new Pages(subscriptions),
    channels: toChannels(config.notify),
  };
  const notifier = new Notifier({
    ...notifications,
    clock: systemClock,
    boardUrl: () => publicUrl ?? readRelaySetting(store)?.url ?? localUrl,
    machine,
    log,
  });
  overview.onRead = (listing) => notifier.review(inbox.toAnnounce(listing));
  const stopInvalidating = stream.onStored(({ subject }) => {
    if (/\.provider\.[^.]+\.(added|removed)$/.test(subject)) machines.noteProviderChange();
    overview.invalidate();
    // The overview may be waiting on the very machine that was lost.
    if (subject.endsWith('.unlinked')) void machines.refresh();
  });

  let loaded: Promise<Remote> | undefined;
  const remote = (): Promise<Remote> => {
    loaded ??= import('./relay/remote.ts').then(
      ({ Remote }) => new Remote({ context, store, router, routing, sessionList }),
    );
    return loaded;
  };
  const router: GatewayRouter = createGatewayRouter({
    context,
    feed,
    tokens,
    signIn,
    routing,
    sessionList,
    inbox,
    overview,
    panes,
    notifications: { ...notifications, notifier },
    remote,
    publicUrl,
  });
  const server = await createServer({ router, tokens, signIn, routing, addresses, log });
  serveMonitoring(server, { health: new Health(context), sessionList, machines, inbox });
  if (certificate) requireTlsFromOthers(server.server, certificate.context);
  await server.listen({ host: config.listen, port: config.port }).catch((error: unknown) => {
    throw new OverdeckError(
      'FAILED',
      `cannot listen on ${config.listen} port ${config.port}: ${listenProblem(error)}. Choose another with --port or --listen.`,
    );
  });
  if (readRelaySetting(store)) await remote().catch((error: unknown) => log.error(messageOf(error)));
  writePrivateFile(home.gatewayAddress, `${localUrl}\n`);
  log.info(`listening on ${localUrl}`);

  return {
    async stop() {
      rmSync(home.gatewayAddress, { force: true });
      stopInvalidating();
      await loaded?.then(
        (running) => running.close(),
        () => {},
      );
      await overview.close();
      await Promise.all([notifier.close(), server.close()]);
      feed.close();
      lastKnown.close();
      store.close();
    },
  };
};
