import { SERVICE_NAMES } from '#shared/contract/services.ts';
import { Dice } from './dice.ts';

/** The Node processes of `steady` are never killed, so that a leak has the whole run to show. */
export const MACHINES = ['hub', 'rough', 'steady'] as const;
export type MachineName = (typeof MACHINES)[number];

export type Fault = { machine: MachineName } & ({ kill: string } | { hold: 'cut' | 'full'; forMs: number });

/** The hub notices a cut within 8 s, so some of these end before that and some after. */
const HOLD_MS = { least: 2000, most: 14_000 };

/** Rounds of every kind of fault, each round in a shuffled order. */
export function planFaults(seed: number, count: number): Fault[] {
  const dice = new Dice(seed, 'faults');
  const faults: Fault[] = [];
  for (let round = seed; faults.length < count; round++) {
    const kill = (machine: MachineName, ...names: string[]): Fault[] => names.map((name) => ({ machine, kill: name }));
    const hold = (machine: MachineName, what: 'cut' | 'full'): Fault => ({
      machine,
      hold: what,
      forMs: dice.between(HOLD_MS.least, HOLD_MS.most),
    });
    const host = round % 2 === 0 ? 'rough' : 'steady';
    faults.push(
      ...dice.shuffle([
        ...kill('hub', ...SERVICE_NAMES, 'nats', 'supervisor'),
        ...kill('rough', 'sessions', 'supervisor'),
        ...kill('steady', 'nats'),
        ...kill('rough', 'nats'),
        ...kill(MACHINES[round % MACHINES.length], 'tmux'),
        ...[hold('rough', 'cut'), hold('steady', 'cut'), hold('hub', 'full'), hold(host, 'full')],
      ]),
    );
  }
  return faults.slice(0, count);
}

export function describeFault(fault: Fault): string {
  if ('kill' in fault) return `kill ${fault.kill} on ${fault.machine}`;
  return `${fault.hold === 'cut' ? 'cut the link' : 'fill the disk'} of ${fault.machine} for ${fault.forMs} ms`;
}
