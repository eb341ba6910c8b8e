import { watch } from 'node:fs';
import { basename, join } from 'node:path';
import { messageOf } from '#shared/contract/errors.ts';
import { freePort, probePort } from '#shared/exec/free-port.ts';
import { type Settings, saveIdentity } from '#shared/home/config.ts';
import { ensurePrivateFolder } from '#shared/home/files.ts';
import { writeJsonFile } from '#shared/home/json-file.ts';
import { readLinks, readUplink } from '#shared/home/links.ts';
import { uplinkSocket } from '#shared/home/paths.ts';
import { Child, type ChildParts } from './child.ts';
import { natsConfig } from './nats-config.ts';
import { openUplinkPort } from './uplink-port.ts';

export interface PreparedNats {
  /** Not yet started. */
  child: Child;
  /** Call it once the child has stopped. */
  release(): void;
}

/** Writes the home's NATS configuration, and keeps it in step with the machines that may link to this one. */
export async function prepareNatsServer(settings: Settings, program: string, parts: ChildParts): Promise<PreparedNats> {
  const { home, identity } = settings;
  await claimPorts(settings);
  ensurePrivateFolder(home.nats);
  const login = readUplink(home);
  const uplink = login && { ...login, ...(await openUplinkPort(uplinkSocket(home, login.hub))) };
  const file = join(home.nats, 'nats.conf');
  const write = (): void => writeJsonFile(file, natsConfig(settings, readLinks(home), uplink));
  write();

  const child = new Child(
    {
      name: 'nats',
      command: [program, '--config', file],
      readyLine: /\[INF\] Server is ready/,
      // While its hub is away, a leaf complains every second. The hub says why the link is down.
      logLine: /^(?!.*(\[INF\]|Plaintext passwords| - lid:\d+ - ))/,
    },
    parts,
  );
  const watcher = watch(home.nats, (_, name) => {
    if (name !== basename(home.links)) return;
    try {
      write();
      if (child.process) process.kill(child.process.pid, 'SIGHUP');
    } catch (error) {
      parts.log.error(`NATS on ${identity.machine} did not take the new list of machines: ${messageOf(error)}`);
    }
  });
  return {
    child,
    release() {
      watcher.close();
      uplink?.close();
    },
  };
}

/** The ports are kept from run to run so that scripts' logins stay good, unless another program has taken one. */
async function claimPorts({ home, identity }: Settings): Promise<void> {
  const claim = (port: number): Promise<number> => probePort(port, '127.0.0.1').catch(freePort);
  const { bus } = identity;
  const [port, leafPort] = await Promise.all([claim(bus.port), claim(bus.leafPort ?? 0)]);
  if (port === bus.port && leafPort === bus.leafPort) return;
  Object.assign(bus, { port, leafPort });
  saveIdentity(home, identity);
}
