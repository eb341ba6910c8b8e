import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { identify, type ProcessIdentity, terminate } from '#shared/exec/process-identity.ts';
import { spawnTethered } from '#shared/exec/tether.ts';
import type { Logger } from '#shared/home/log.ts';
import { Wakeup } from '#shared/time/wakeup.ts';

const START_TIMEOUT_MS = 60_000;
const STOP_GRACE_MS = 12_000;
const OBSTACLE_CHECK_MS = 500;
const BACKOFF = { firstMs: 200, maxMs: 30_000, resetAfterMs: 60_000 };

export interface ChildSpec {
  name: string;
  command: string[];
  /** The line of output that says it is ready. */
  readyLine: RegExp;
  /** Which other lines belong in the log. */
  logLine: RegExp;
  /** A line after which it runs on but is of no use, so it has to be started again. */
  brokenLine?: RegExp;
  /** Why a start would do harm just now, or null. */
  obstacle?(): string | null;
}

export interface ChildParts {
  log: Logger;
  onChange(): void;
}

export function backoffMs(failures: number): number {
  return Math.min(BACKOFF.maxMs, BACKOFF.firstMs * 2 ** (failures - 1));
}

/** A process that is started again whenever it ends, waiting longer each time that it does not last. */
export class Child {
  process: ProcessIdentity | null = null;
  restarts = 0;
  readonly #stopping = new AbortController();
  #supervising: Promise<void> = Promise.resolve();
  #isRestartAsked = false;

  constructor(
    readonly spec: ChildSpec,
    private readonly parts: ChildParts,
  ) {}

  /** Resolves when it is ready. If its very first run never gets there, rejects with its last words and gives up. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#supervising = this.#supervise(resolve).then(resolve, reject);
    });
  }

  /** For a change of configuration. It does not count as a failure. */
  async restart(): Promise<void> {
    if (!this.process) return;
    this.#isRestartAsked = true;
    await terminate(this.process, { signal: 'SIGTERM', graceMs: STOP_GRACE_MS });
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    if (this.process) await terminate(this.process, { signal: 'SIGTERM', graceMs: STOP_GRACE_MS });
    await this.#supervising;
  }

  async #supervise(onReady: () => void): Promise<void> {
    const { signal } = this.#stopping;
    const obstacle = this.spec.obstacle?.();
    if (obstacle) throw new OverdeckError('FAILED', `${this.spec.name} did not start: ${obstacle}`);
    let everReady = false;
    for (let failures = 1; await this.#mayStart(); failures++) {
      const startedAtMs = performance.now();
      const { ending, lastLine } = await this.#runOnce(() => {
        everReady = true;
        onReady();
      });
      if (signal.aborted) return;
      if (this.#isRestartAsked) {
        this.#isRestartAsked = false;
        failures = 0;
        continue;
      }
      if (!everReady)
        throw new OverdeckError(
          'FAILED',
          `${this.spec.name} did not start: ${lastLine.replace(/^odctl: /, '') || ending}`,
        );
      if (performance.now() - startedAtMs > BACKOFF.resetAfterMs) failures = 1;
      this.parts.log.error(`${this.spec.name} ended (${ending}); starting it again in ${backoffMs(failures)} ms`);
      await new Wakeup().next(backoffMs(failures), signal);
      this.restarts += 1;
    }
  }

  /** Waits out an obstacle. False if it is told to stop first. */
  async #mayStart(): Promise<boolean> {
    const { signal } = this.#stopping;
    const obstacle = this.spec.obstacle?.();
    if (obstacle) this.parts.log.error(`${this.spec.name} waits to start again: ${obstacle}`);
    while (!signal.aborted && this.spec.obstacle?.()) await new Wakeup().next(OBSTACLE_CHECK_MS, signal);
    return !signal.aborted;
  }

  /** Until a new one can start, a broken process is better than none. */
  async #replace(broken: ProcessIdentity | null): Promise<void> {
    if ((await this.#mayStart()) && this.process === broken) await this.restart();
  }

  async #runOnce(onReady: () => void): Promise<{ ending: string; lastLine: string }> {
    const { name, command, readyLine, logLine, brokenLine } = this.spec;
    const child = spawnTethered(name, command);
    this.#note(child.pid ? identify(child.pid) : null);
    const deadline = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
    let lastLine = '';
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (readyLine.test(line)) {
          clearTimeout(deadline);
          onReady();
        } else if (logLine.test(line)) {
          lastLine = line;
          this.parts.log.warn({ service: name }, line.slice(0, 4000));
        }
        if (brokenLine?.test(line))
          this.#replace(this.process).catch((error) => this.parts.log.error(messageOf(error)));
      });
    }
    const [code, signal] = await once(child, 'close');
    clearTimeout(deadline);
    this.#note(null);
    return { ending: signal ?? `status ${code}`, lastLine };
  }

  #note(process: ProcessIdentity | null): void {
    this.process = process;
    this.parts.onChange();
  }
}
