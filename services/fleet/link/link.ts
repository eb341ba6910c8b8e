import type { TRPCClient } from '@trpc/client';
import type { z } from 'zod';
import packageJson from '#package.json' with { type: 'json' };
import type { Bus } from '#shared/bus/connect.ts';
import { serviceClient } from '#shared/bus/rpc-link.ts';
import { messageOf, OverdeckError, toOverdeckError } from '#shared/contract/errors.ts';
import { PROTOCOL } from '#shared/contract/fleet.ts';
import { runScript } from '#shared/exec/script.ts';
import type { Logger } from '#shared/home/log.ts';
import type { SshConnection } from '#shared/ssh/connection.ts';
import type { KeptConnection } from '#shared/ssh/kept-connection.ts';
import { Wakeup } from '#shared/time/wakeup.ts';
import { script } from '../scripts/index.ts';
import type { Membership } from '../store/schema.ts';
import type { StoredHost } from '../store/stored-host.ts';
import { EventCopier } from './event-copier.ts';
import type { MemberRouter } from './member.ts';
import { openTunnel, type Tunnel } from './tunnel.ts';
import { eventPageSchema, type Hello, helloSchema, LONG_POLL_MS } from './wire.ts';

/** From the start of one try to the next: slow once a machine has been away for `patienceMs`, or if the cause is not the line. */
const RETRY = { quickMs: 2000, slowMs: 10_000, patienceMs: 5 * 60_000 };
const GREETING = { withinMs: 15_000, everyMs: 50 };
const CALL_TIMEOUT_MS = 6000;
const REVIVE_TIMEOUT_MS = 90_000;

export interface LinkParts {
  host: StoredHost;
  connection: KeptConnection;
  bus: Bus;
  /** The hub's machine id. */
  hub: string;
  leafPort: number;
  log: Logger;
}

/** Keeps one machine linked to the hub's bus, and its events flowing. */
export class Link {
  /** Null while it is linked. */
  problem: string | null = 'the hub is connecting to it.';
  readonly #copier: EventCopier;
  readonly #changed = new Wakeup();
  readonly #closing = new AbortController();
  #announced: 'linked' | 'unlinked' | null = null;
  #failures = 0;

  constructor(
    private readonly machine: Membership,
    private readonly parts: LinkParts,
  ) {
    this.#copier = new EventCopier(parts.host, machine.id);
    void this.#run();
  }

  /** Resolves with `problem`, once the first try has ended or the time is up. */
  async settled(timeoutMs: number): Promise<string | null> {
    await this.#changed.until(() => this.problem === null || this.#failures > 0, timeoutMs);
    return this.problem;
  }

  /** Waits for the events that the machine has stored so far to be copied. It gives up without a word. */
  async catchUp(timeoutMs: number): Promise<void> {
    if (this.problem !== null) return;
    const hello = await this.#hello(timeoutMs).catch(() => null);
    if (hello) await this.#copier.reached(hello.head, timeoutMs);
  }

  close(): void {
    this.#closing.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    let lostAtMs = performance.now();
    while (!signal.aborted) {
      const triedAtMs = performance.now();
      const { code, message } = await this.#stayLinked().catch(toOverdeckError);
      if (this.problem === null) lostAtMs = performance.now();
      this.#failures += 1;
      this.#report(message);
      const isQuick = code === 'UNAVAILABLE' && performance.now() - lostAtMs < RETRY.patienceMs;
      const nextAtMs = triedAtMs + (isQuick ? RETRY.quickMs : RETRY.slowMs);
      await new Wakeup().next(Math.max(0, nextAtMs - performance.now()), signal);
    }
  }

  async #stayLinked(): Promise<never> {
    const tunnel = await this.#openTunnel(await this.parts.connection.get({ asked: false }));
    const signal = tunnel.lost;
    this.#closing.signal.addEventListener('abort', tunnel.close, { signal });
    try {
      this.#closing.signal.throwIfAborted();
      for (;;) {
        const { head, version } = await this.#greet(signal);
        const { events } = this.#member(LONG_POLL_MS + CALL_TIMEOUT_MS);
        const copying = this.#copier.copy(
          head,
          (after) => this.#check(eventPageSchema, events.query(after, { signal })),
          signal,
        );
        this.#report(null, version);
        // Its services may only be restarting, which is no reason to cut the calls and terminals on the link.
        await copying.catch(ignoreAbsence);
        await new Wakeup().next(GREETING.everyMs, signal);
      }
    } finally {
      tunnel.close();
    }
  }

  async #openTunnel(connection: SshConnection): Promise<Tunnel> {
    const open = (): Promise<Tunnel> => openTunnel(connection, this.machine.socket, this.parts.leafPort);
    return open().catch(async () => {
      connection.lost.throwIfAborted();
      this.#closing.signal.throwIfAborted();
      await runScript(connection, script('revive'), {
        args: [this.machine.home, this.parts.hub],
        timeoutMs: REVIVE_TIMEOUT_MS,
      }).catch((error: unknown) => {
        throw (
          connection.lost.reason ??
          this.#needsJoin(`${messageOf(error).replace(/^odctl: |\.$/g, '')}.`, 'links it again')
        );
      });
      return open().catch((error: unknown) => {
        const advice = 'Its sshd must forward to Unix sockets: see AllowTcpForwarding and AllowStreamLocalForwarding.';
        throw connection.lost.reason ?? new OverdeckError('FAILED', `${messageOf(error)}. ${advice}`);
      });
    });
  }

  /** The leaf finds the tunnel within a second, and its services answer a moment later. */
  async #greet(signal: AbortSignal): Promise<Hello> {
    const deadlineMs = performance.now() + GREETING.withinMs;
    while (performance.now() < deadlineMs) {
      signal.throwIfAborted();
      const hello = await this.#hello(CALL_TIMEOUT_MS, signal).catch(ignoreAbsence);
      if (hello?.protocol === PROTOCOL) return hello;
      if (hello) throw this.#mismatch(hello);
      await new Wakeup().next(GREETING.everyMs, signal);
    }
    throw this.#needsJoin('Overdeck does not answer there.', 'repairs it');
  }

  #mismatch({ protocol, version }: Hello): OverdeckError {
    const problem = `it has Overdeck ${version} with protocol ${protocol}, and the hub ${packageJson.version} with protocol ${PROTOCOL}.`;
    return protocol < PROTOCOL
      ? this.#needsJoin(problem, 'upgrades it')
      : new OverdeckError('FAILED', `${problem} Upgrade the hub to ${version}.`);
  }

  #needsJoin(problem: string, effect: string): OverdeckError {
    return new OverdeckError('FAILED', `${problem} \`odctl fleet join ${this.parts.host.record.name}\` ${effect}.`);
  }

  #hello(timeoutMs: number, signal?: AbortSignal): Promise<Hello> {
    return this.#check(helloSchema, this.#member(timeoutMs).hello.query(undefined, { signal }));
  }

  #member(timeoutMs: number): TRPCClient<MemberRouter> {
    const caller = { name: 'hub', scope: 'read' } as const;
    return serviceClient({ bus: this.parts.bus, machine: this.machine.id, service: 'member', caller, timeoutMs });
  }

  async #check<T>(schema: z.ZodType<T>, answer: Promise<T>): Promise<T> {
    const { data } = schema.safeParse(await answer);
    if (data) return data;
    throw this.#needsJoin('its answer makes no sense to this hub.', 'repairs it');
  }

  #report(problem: string | null, version: string | null = null): void {
    if (this.#closing.signal.aborted) return;
    const { host, log } = this.parts;
    const state = problem === null ? 'linked' : 'unlinked';
    this.problem = problem;
    this.#changed.wake();
    if (state === this.#announced) return;
    this.#announced = state;
    const machineId = this.machine.id;
    try {
      if (problem !== null) host.update({}, { type: 'host.unlinked', machineId, reason: problem });
      else host.update({ machine: { ...this.machine, version } }, { type: 'host.linked', machineId });
    } catch (error) {
      log.error(`could not record that ${host.record.name} is ${state}: ${messageOf(error)}`);
    }
  }
}

function ignoreAbsence(error: unknown): null {
  const { code } = toOverdeckError(error);
  if (code === 'UNAVAILABLE' || code === 'TIMEOUT') return null;
  throw error;
}
