import { OverdeckError, toOverdeckError } from '../contract/errors.ts';
import { Wakeup } from '../time/wakeup.ts';

const MAX_UNREAD = 256;
const STEP_TIMEOUT_MS = 15_000;

/** The reading end of something ordered that closes once. Its messages are awaited one by one, and then listened to. */
export abstract class Conduit<Message> {
  /** Null while it is open. */
  reason: OverdeckError | null = null;
  readonly #unread: Message[] = [];
  readonly #changed = new Wakeup();
  readonly #closeListeners: ((reason: OverdeckError) => void)[] = [];
  #listener: ((message: Message) => void) | null = null;

  /** Tells the other end. */
  protected abstract hangUp(reason: OverdeckError): void;

  /** For whatever feeds it. A listener that throws closes it with that error. */
  receive(message: Message): void {
    if (this.reason) return;
    if (this.#listener) this.#hand(message);
    else if (this.#unread.push(message) <= MAX_UNREAD) this.#changed.wake();
    else this.close(new OverdeckError('TOO_LARGE', `more than ${MAX_UNREAD} messages came before any was read.`));
  }

  /** What came before a close can still be read. Silence closes it. */
  async next(timeoutMs = STEP_TIMEOUT_MS): Promise<Message> {
    if (!(await this.#changed.until(() => this.#unread.length > 0 || this.reason !== null, timeoutMs)))
      this.close(new OverdeckError('TIMEOUT', `the other end did not answer in ${timeoutMs / 1000} s.`));
    if (this.#unread.length === 0) throw this.reason;
    return this.#unread.shift() as Message;
  }

  listen(listener: (message: Message) => void): void {
    this.#listener = listener;
    while (this.#unread.length > 0) this.#hand(this.#unread.shift() as Message);
  }

  /** Called at once if it is closed already. */
  onClose(listener: (reason: OverdeckError) => void): void {
    if (this.reason) listener(this.reason);
    else this.#closeListeners.push(listener);
  }

  close(reason = new OverdeckError('UNAVAILABLE', 'the connection was closed.')): void {
    if (this.reason) return;
    this.reason = reason;
    this.hangUp(reason);
    this.#changed.wake();
    for (const listener of this.#closeListeners.splice(0)) listener(reason);
  }

  #hand(message: Message): void {
    try {
      this.#listener?.(message);
    } catch (error) {
      this.#unread.length = 0;
      this.close(toOverdeckError(error));
    }
  }
}
