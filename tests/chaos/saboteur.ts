import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '#services/supervisor/status-file.ts';
import { describeFault, type Fault } from './plan.ts';
import { insist, partsOn, type World } from './world.ts';

/**
 * Deals the faults in order, `gapMs` apart, without waiting for anything to recover from the last. A fault waits only
 * for its own victim to exist. Resolves once every link is back, every disk has room and the hub has been started.
 */
export async function dealFaults(world: World, faults: Fault[], gapMs: number, note: (line: string) => void) {
  /** By what they are about, the faults that have yet to be undone. */
  const lasting = new Map<string, Promise<unknown>>();
  for (const [index, fault] of faults.entries()) {
    const subject = `${fault.machine} ${'kill' in fault ? fault.kill : fault.hold}`;
    await lasting.get(subject);
    const { undone } = await deal(world, fault);
    undone.catch(() => {});
    lasting.set(subject, undone);
    note(`fault ${index + 1}: ${describeFault(fault)}`);
    await sleep(gapMs);
  }
  await Promise.all(lasting.values());
}

async function deal({ deck, machines }: World, fault: Fault): Promise<{ undone: Promise<unknown> }> {
  const machine = machines[fault.machine];
  const { host, disk } = machine;
  if ('hold' in fault) {
    if (fault.hold === 'cut') host?.cut();
    else disk.fill();
    return { undone: sleep(fault.forMs).then(() => (fault.hold === 'cut' ? host?.restore() : disk.free())) };
  }
  const kill = (): boolean => {
    const victim = partsOn(machine).find(({ role }) => role.split('+').includes(fault.kill));
    return victim !== undefined && process.kill(victim.pid, 'SIGKILL');
  };
  await insist(`${fault.kill} runs on ${machine.name}`, kill);
  if (host || fault.kill !== 'supervisor') return { undone: Promise.resolve() };
  // The hub starts a host's supervisor. Its own is started by a service manager, which the soak stands in for.
  return { undone: insist('the hub is up again', () => deck.up('--separate').then(() => isReady(deck.home))) };
}
