import { OverdeckError } from '#shared/contract/errors.ts';

const MAX_WAITING = 32;

/** Runs jobs one at a time, in the order given. */
export class Lane {
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  get isBusy(): boolean {
    return this.#waiting > 0;
  }

  /** A job whose caller has given up by its turn is not started. */
  run<T>(job: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#waiting >= MAX_WAITING) {
      return Promise.reject(
        new OverdeckError('UNAVAILABLE', `the session already has ${MAX_WAITING} commands waiting. Try again.`),
      );
    }
    this.#waiting += 1;
    const result = this.#last
      .then(() => {
        if (signal?.aborted) throw new OverdeckError('TIMEOUT', 'the command was given up before its turn came.');
        return job();
      })
      .finally(() => {
        this.#waiting -= 1;
      });
    this.#last = result.catch(() => {});
    return result;
  }

  async idle(): Promise<void> {
    await this.#last;
  }
}
