import { OverdeckError } from '#shared/contract/errors.ts';
import type { Pipe } from '#shared/e2ee/channel.ts';
import { Wakeup } from '#shared/time/wakeup.ts';
import type { Activity } from './activity.ts';
import { type Backlog, FrameQueue } from './backlog.ts';
import type { Limits } from './config.ts';
import type { Line } from './line.ts';
import { overLimit } from './quotas.ts';
import type { Records } from './records.ts';
import type { Siblings } from './siblings.ts';

const MAX_HELD_BYTES = 64 * 1024;
/** Word that a machine has logged in at another instance can be lost, so those who wait also ask again. */
const ASK_AGAIN_MS = 1000;

interface Presence {
  line: Line;
  loginAtMs: number;
}

interface ExchangeOptions {
  records: Records;
  activity: Activity;
  backlog: Backlog;
  limits: Limits;
  siblings: Siblings | null;
}

/** Knows the line of each machine, and joins callers to it. */
export class Exchange {
  readonly #present = new Map<string, Presence>();
  /** The machines that callers are waiting for. */
  readonly #awaited = new Map<string, { callers: number; arrival: Wakeup }>();

  constructor(private readonly options: ExchangeOptions) {
    options.siblings?.onLogin((machine, loginAtMs) => this.#noteLogin(machine, loginAtMs));
  }

  attach(machine: string, presence: Presence): void {
    const { line, loginAtMs } = presence;
    this.#noteLogin(machine, loginAtMs);
    if (this.#present.has(machine)) {
      line.close(superseded());
      return;
    }
    this.#present.set(machine, presence);
    const withdraw = this.options.siblings?.offer(machine, loginAtMs, (caller) => this.#ring(line, caller));
    line.onClose(() => {
      this.#present.delete(machine);
      withdraw?.();
    });
  }

  /** From here on, what the caller sends reaches the machine in order, or else the caller is hung up on. */
  connect(caller: Pipe, machine: string): void {
    const { backlog, activity } = this.options;
    const held = new FrameQueue(backlog, MAX_HELD_BYTES, () => caller.close(away(machine)));
    const join = (callee: Pipe): void => {
      activity.count(machine, 'circuits');
      for (const frame of held.takeAll()) {
        activity.count(machine, 'bytes', frame.length);
        callee.send(frame);
      }
      splice(caller, callee, (bytes) => activity.count(machine, 'bytes', bytes));
    };
    caller.listen((frame) => held.push(frame));
    this.#reach(machine, caller, join)
      .catch((error: unknown) => caller.close(error instanceof OverdeckError ? error : outOfOrder()))
      .finally(() => held.takeAll());
  }

  /** Cuts the lines of machines that were removed, or that have logged in elsewhere unnoticed. */
  async review(): Promise<void> {
    // Taken first: a machine that enrols during the listing may be missing from it.
    const present = [...this.#present];
    if (present.length === 0) return;
    const records = await this.options.records.machines.list();
    for (const [machine, { line, loginAtMs }] of present) {
      const record = records.get(machine) ?? (await this.options.records.machines.get(machine));
      if (!record)
        line.close(new OverdeckError('UNAUTHORIZED', 'its operator removed this machine. Enrol it with a new token.'));
      else if (record.loginAtMs > loginAtMs) line.close(superseded());
    }
  }

  /** Joins without a pause if the machine is here, so that only what is sent to an absent one has to be held. */
  async #reach(machine: string, caller: Pipe, join: (callee: Pipe) => void): Promise<void> {
    const { records, siblings, limits } = this.options;
    const deadlineMs = performance.now() + limits.awaySeconds * 1000;
    if (!this.#present.has(machine) && !(await records.machines.get(machine)))
      throw new OverdeckError(
        'NOT_FOUND',
        `no machine "${machine}" is enrolled here. Run \`odctl relay connect\` on it.`,
      );
    for (;;) {
      const here = this.#present.get(machine);
      const callee = here ? this.#open(here.line) : await siblings?.ring(machine);
      if (callee) return join(callee);
      const leftMs = deadlineMs - performance.now();
      if (caller.reason || leftMs <= 0) throw away(machine);
      if (!this.#present.has(machine)) await this.#arrivalOf(machine, Math.min(leftMs, ASK_AGAIN_MS));
    }
  }

  #open({ circuits }: Line): Pipe {
    if (circuits.counts.rung < this.options.limits.circuitsPerMachine) return circuits.ring();
    throw overLimit('that machine has too many circuits', 'circuitsPerMachine');
  }

  /** For a caller at another instance, which does the counting. */
  #ring(line: Line, caller: Pipe): void {
    splice(caller, this.#open(line));
  }

  async #arrivalOf(machine: string, timeoutMs: number): Promise<void> {
    const awaited = this.#awaited.get(machine) ?? { callers: 0, arrival: new Wakeup() };
    this.#awaited.set(machine, awaited);
    awaited.callers += 1;
    await awaited.arrival.next(timeoutMs);
    if (--awaited.callers === 0) this.#awaited.delete(machine);
  }

  #noteLogin(machine: string, loginAtMs: number): void {
    const known = this.#present.get(machine);
    if (known && known.loginAtMs < loginAtMs) known.line.close(superseded());
    this.#awaited.get(machine)?.arrival.wake();
  }
}

/** Each gets what the other sends, and they close together. */
function splice(one: Pipe, other: Pipe, count?: (bytes: number) => void): void {
  const forward = (from: Pipe, to: Pipe): void => {
    from.listen((frame) => {
      count?.(frame.length);
      to.send(frame);
    });
    from.onClose((reason) => to.close(reason));
  };
  forward(one, other);
  forward(other, one);
}

function away(machine: string): OverdeckError {
  return new OverdeckError('UNAVAILABLE', `"${machine}" is not connected. Check that it is on and runs Overdeck.`);
}

function superseded(): OverdeckError {
  return new OverdeckError('CONFLICT', 'a newer connection of this machine took over. Run only one copy of its home.');
}

function outOfOrder(): OverdeckError {
  return new OverdeckError('UNAVAILABLE', 'it cannot look for that machine just now. Try again later.');
}
