import type { Server } from 'node:http';
import type { EdgeStatus } from '#shared/contract/authority.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { listenProblem } from '#shared/exec/free-port.ts';
import { closeNow, type Handler, serveListed } from '#shared/subrouter/http.ts';
import { Lane } from '#shared/time/lane.ts';
import { formatAddress, resolveAddress } from './address.ts';

const RETRY_MS = 3000;

/** The edge's one address. */
export class Listener {
  readonly #lane = new Lane('the edge');
  #server: Server | null = null;
  #address: string | null = null;
  #problem: string | null = null;
  #retry: NodeJS.Timeout | undefined;

  constructor(private readonly handle: Handler) {}

  get status(): EdgeStatus {
    return { url: this.#address && `http://${this.#address}`, problem: this.#problem };
  }

  /** Returns the address as it should be saved. If it cannot be had, the earlier one stays. Null closes the edge. */
  move(wanted: string | null): Promise<string | null> {
    return this.#lane.run(async () => {
      const address = wanted === null ? null : await resolveAddress(wanted);
      const text = address && formatAddress(address);
      if (this.#server && text === this.#address) return text;
      const server =
        address &&
        (await serveListed(address, this.handle).catch((error: unknown) => {
          throw new OverdeckError('FAILED', `the edge cannot listen on ${text}: ${listenProblem(error)}.`);
        }));
      clearTimeout(this.#retry);
      closeNow(this.#server);
      [this.#server, this.#address, this.#problem] = [server, text, null];
      return text;
    });
  }

  /** Keeps trying, since a tailnet's address may appear some time after boot. */
  async restore(saved: string): Promise<void> {
    await this.move(saved).catch((error: unknown) => {
      [this.#address, this.#problem] = [saved, messageOf(error)];
      const retry = async (): Promise<void> => {
        // A move that is under way by now has the last word.
        await this.#lane.idle();
        if (this.#problem) await this.restore(saved);
      };
      this.#retry = setTimeout(retry, RETRY_MS).unref();
    });
  }
}
