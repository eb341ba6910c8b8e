import { OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';

/** Counts the gateway's open subscriptions, of every kind, against the one limit. */
export class Subscriptions {
  #open = 0;

  /** Returns the function to call when the subscription ends. */
  take(): () => void {
    if (this.#open >= LIMITS.subscriptions)
      throw new OverdeckError(
        'TOO_LARGE',
        `the gateway already has ${LIMITS.subscriptions} subscriptions, which is the limit.`,
      );
    this.#open += 1;
    return () => {
      this.#open -= 1;
    };
  }
}
