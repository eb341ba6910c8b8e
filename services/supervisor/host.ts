import { join } from 'node:path';
import { Bus } from '#shared/bus/connect.ts';
import { EventStream } from '#shared/bus/stream.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { openHome, type Settings } from '#shared/home/config.ts';
import { createLogger, type Logger } from '#shared/home/log.ts';
import type { Home } from '#shared/home/paths.ts';
import type { RunningService } from '#shared/service.ts';
import { tryLock } from '#shared/store/lock.ts';
import { pollUntil } from '#shared/time/poll.ts';
import { ensureNatsServer } from './nats-binary.ts';
import { prepareNatsServer } from './nats-server.ts';
import { READY_LINE, SERVICE_NAMES, SERVICES } from './services.ts';
import { stopRequested } from './shutdown.ts';

const BUS_WAIT_MS = 30_000;

/** `odctl service`: runs the named services in this process until it is told to stop. `nats` names the home's bus. */
export async function hostServices(home: Home, names: string[], options: { supervised: boolean }): Promise<void> {
  const known: string[] = ['nats', ...SERVICE_NAMES];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new OverdeckError('INVALID', `there is no service "${unknown}". Use ${known.join(', ')}.`);

  const settings = await openHome(home);
  const log = createLogger(home, { echo: !options.supervised });
  // Under a supervisor that was killed, these are pipes to nobody, and we still have to stop tidily.
  for (const output of [process.stdout, process.stderr]) output.on('error', () => {});
  const running: RunningService[] = [];
  try {
    if (names.includes('nats')) running.push(await startNats(settings, log));
    const wanted = SERVICE_NAMES.filter((name) => names.includes(name));
    if (wanted.length > 0) {
      const bus = await connectWhenUp(home);
      running.push({ stop: () => bus.close() });
      const context = { ...(await openHome(home)), bus, stream: await EventStream.open(bus, settings.config.stream) };
      for (const name of wanted)
        running.push(await (await SERVICES[name]())({ ...context, log: log.child({ service: name }) }));
      // The client gives up for good if its login is refused. Ending lets whatever runs us try afresh.
      void bus.connection.closed().then((error) => error && process.kill(process.pid, 'SIGTERM'));
    }
    console.log(READY_LINE);
    await stopRequested();
  } finally {
    for (const service of running.reverse())
      await service.stop().catch((error) => log.error(`while stopping: ${messageOf(error)}`));
  }
}

async function startNats(settings: Settings, log: Logger): Promise<RunningService> {
  const { home } = settings;
  const lock = tryLock(join(home.run, 'supervisor.lock'));
  if (!lock) throw new OverdeckError('CONFLICT', `NATS already runs in ${home.root}. Stop that one first.`);
  const { path } = await ensureNatsServer(home.bin, (message) => log.info(message));
  const { child, release } = await prepareNatsServer(settings, path, { log, onChange: () => {} });
  await child.start();
  return { stop: () => child.stop().finally(release).finally(lock.release) };
}

/** Services may be started before their bus, and the bus may have had to move to another port. */
async function connectWhenUp(home: Home): Promise<Bus> {
  const connect = async (): Promise<Bus> => Bus.connect((await openHome(home)).identity);
  return (await pollUntil(() => connect().catch(() => null), { timeoutMs: BUS_WAIT_MS, intervalMs: 200 })) ?? connect();
}
