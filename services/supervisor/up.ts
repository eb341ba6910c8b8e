import { spawn } from 'node:child_process';
import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasErrno, messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { probePort } from '#shared/exec/free-port.ts';
import { identify } from '#shared/exec/process-identity.ts';
import { readCertificate } from '#shared/home/certificate.ts';
import { type Config, openHome, updateConfig } from '#shared/home/config.ts';
import { writePrivateFile } from '#shared/home/files.ts';
import { createLogger } from '#shared/home/log.ts';
import type { Home } from '#shared/home/paths.ts';
import { tryLock } from '#shared/store/lock.ts';
import { Child, type ChildSpec } from './child.ts';
import { ensureNatsServer } from './nats-binary.ts';
import { type PreparedNats, prepareNatsServer } from './nats-server.ts';
import { ensurePrograms, NEEDED_PROGRAMS } from './prerequisites.ts';
import { PROCESS_GROUPS, READY_LINE, SERVICE_NAMES, SUPERVISED_FLAG } from './services.ts';
import { stopRequested } from './shutdown.ts';
import { endRecordedProcesses, type SupervisorStatus } from './status-file.ts';

export interface UpOptions {
  port?: number;
  listen?: string;
  /** Absolute paths. Both, or neither. */
  cert?: string;
  key?: string;
  publicUrl?: string;
  /** One process for each service, in place of one for them all. */
  separate?: boolean;
}

export interface UpReporter {
  progress(message: string): void;
  ready(): void;
}

/** What a detached supervisor tells the command that started it. */
type Report = { progress: string } | { ready: true } | { error: string };

/** Runs NATS and the services, and keeps them running until a signal says to stop. */
export async function supervise(home: Home, options: UpOptions, reporter: UpReporter): Promise<void> {
  const { config } = await openHome(home);
  // A short wait, because a supervisor that was just killed may not have let go yet.
  const lock = tryLock(join(home.run, 'supervisor.lock'), 500);
  if (!lock)
    throw new OverdeckError(
      'CONFLICT',
      `Overdeck is already running in ${home.root}. See \`odctl status\`, or stop it with \`odctl down\`.`,
    );
  await endRecordedProcesses(home);
  rmSync(home.stoppedMark, { force: true });

  const log = createLogger(home, { echo: false }).child({ service: 'supervisor' });
  const children: Child[] = [];
  let server: PreparedNats | undefined;
  const supervisor = identify(process.pid);
  const writeStatus = (): void => {
    const status: SupervisorStatus = {
      supervisor,
      children: children.map(({ spec, process, restarts }) => ({ name: spec.name, process, restarts })),
    };
    writePrivateFile(home.supervisorStatus, JSON.stringify(status));
  };
  try {
    writeStatus();
    await saveAddress(home, config, options);
    await ensurePrograms(NEEDED_PROGRAMS, reporter.progress);
    const nats = await ensureNatsServer(home.bin, reporter.progress);

    const groups = options.separate ? SERVICE_NAMES.map((name) => [name]) : PROCESS_GROUPS;
    const stopped = stopRequested();
    const parts = { log, onChange: writeStatus };
    server = await prepareNatsServer(await openHome(home), nats.path, parts);
    for (const child of [server.child, ...groups.map((names) => new Child(serviceProcess(names), parts))]) {
      children.push(child);
      await child.start();
    }
    log.info(`Overdeck is up, with nats-server ${nats.version}`);
    reporter.ready();
    await stopped;
    log.info('stopping; agents keep running');
  } finally {
    for (const child of children.toReversed()) await child.stop();
    server?.release();
    rmSync(home.supervisorStatus, { force: true });
    lock.release();
  }
}

/** Runs `supervise` in a process that outlives this one. Resolves when Overdeck is up. */
export function superviseDetached(options: UpOptions, reporter: UpReporter, wrapper: string[] = []): Promise<void> {
  const flags = Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return value === undefined ? [] : value === true ? flag : `${flag}=${value}`;
  });
  const [program = '', ...args] = [...wrapper, ...ownCommand('up', SUPERVISED_FLAG, ...flags)];
  const child = spawn(program, args, { detached: true, cwd: '/', stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  return new Promise<void>((resolve, reject) => {
    child.on('message', (report: Report) => {
      if ('progress' in report) reporter.progress(report.progress);
      else if ('error' in report) reject(new OverdeckError('FAILED', report.error));
      else resolve(reporter.ready());
    });
    child.on('error', reject);
    child.on('disconnect', () =>
      reject(new OverdeckError('FAILED', 'the supervisor ended while starting. Run `odctl up` to see why.')),
    );
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** The other end of `superviseDetached`. */
export async function superviseForParent(home: Home, options: UpOptions): Promise<void> {
  const tell = (report: Report): Promise<unknown> => new Promise((resolve) => process.send?.(report, resolve));
  const reporter: UpReporter = { progress: (progress) => tell({ progress }), ready: () => tell({ ready: true }) };
  await supervise(home, options, reporter).catch(async (error: unknown) => {
    await tell({ error: messageOf(error) });
    throw error;
  });
}

function serviceProcess(names: string[]): ChildSpec {
  return {
    name: names.join('+'),
    command: ownCommand('service', SUPERVISED_FLAG, ...names),
    readyLine: new RegExp(`^${READY_LINE}$`),
    logLine: /\S/,
  };
}

function ownCommand(command: 'up' | 'service', ...args: string[]): string[] {
  // A mostly idle daemon has no use for a young generation of tens of megabytes, nor a supervisor for V8's optimiser.
  const frugal = ['--max-semi-space-size=2', ...(command === 'up' ? ['--no-opt'] : [])];
  return [process.execPath, ...frugal, realpathSync(process.argv[1] ?? ''), command, ...args];
}

/** Checks before it saves, so that what cannot be used is not remembered. */
async function saveAddress(home: Home, config: Config, { cert, key, publicUrl, ...asked }: UpOptions): Promise<void> {
  const listen = asked.listen ?? config.listen;
  const port = await requirePort(asked.port ?? config.port, listen);
  const tls = cert && key ? { cert, key } : undefined;
  if (tls) readCertificate(home, tls);
  if (port !== config.port || listen !== config.listen || tls || publicUrl)
    updateConfig(home, { port, listen, ...(tls && { tls }), ...(publicUrl && { publicUrl }) });
}

function requirePort(port: number, listen: string): Promise<number> {
  return probePort(port, listen).catch((error: unknown) => {
    const problem = hasErrno(error, 'EADDRINUSE')
      ? `port ${port} is in use on ${listen}`
      : `cannot listen on ${listen} port ${port} (${messageOf(error)})`;
    throw new OverdeckError('FAILED', `${problem}. Choose another with \`odctl up --port N\` or \`--listen ADDRESS\`.`);
  });
}
