import { serveRouter } from '#shared/bus/rpc-server.ts';
import type { StartService } from '#shared/service.ts';
import { openStore } from '#shared/store/open.ts';
import { Outbox } from '#shared/store/outbox.ts';
import { Launcher } from './launcher.ts';
import { Reconciler } from './reconciler.ts';
import { Removal } from './removal.ts';
import { Roster } from './roster.ts';
import { createSessionsRouter } from './router.ts';
import { Registry } from './store/registry.ts';
import { MIGRATIONS } from './store/schema.ts';
import { Terminals } from './stream/terminals.ts';
import { Tmux } from './terminal/tmux.ts';

const BACKLOG_PATIENCE_MS = 2000;

export const startSessions: StartService = async ({ home, machine, bus, stream, log, refusesAgents }) => {
  const tmux = new Tmux(home);
  const store = openStore(home, 'sessions', MIGRATIONS);
  const outbox = new Outbox({ store, stream, machine: machine.id, log });
  const registry = new Registry(store, outbox);
  const launcher = new Launcher(home, tmux);
  const roster = new Roster(registry, {
    tmux,
    launcher,
    log,
    worktrees: home.worktrees,
    published: () => outbox.flush(BACKLOG_PATIENCE_MS),
  });
  const reconciler = new Reconciler({ residents: () => roster.all(), tmux, log });
  reconciler.start();
  const terminals = new Terminals(bus, machine.id);
  const removal = new Removal({ roster, bus, machine: machine.id });
  const router = createSessionsRouter({ roster, removal, registry, tmux, terminals, machine, home, refusesAgents });
  const stopServing = await serveRouter({ bus, machine: machine.id, service: 'sessions', router, log });

  return {
    async stop() {
      stopServing();
      terminals.close();
      await reconciler.close();
      await roster.close();
      await outbox.close();
      store.close();
      await tmux.stopServerIfEmpty();
    },
  };
};
