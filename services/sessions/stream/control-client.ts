import type { ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { OverdeckError } from '#shared/contract/errors.ts';
import { type ControlMessage, ControlParser } from './control-parser.ts';

const REPLY_TIMEOUT_MS = 5000;
const MAX_UNANSWERED = 4096;
const MAX_UNSENT_BYTES = 4 * 1024 * 1024;

export interface ControlListener {
  onMessage(message: Exclude<ControlMessage, { type: 'reply' }>): void;
  /** Called once, unless `close` came first. */
  onEnd(reason: OverdeckError): void;
}

/** A kept connection to tmux. A command through it costs a line on a pipe, where any other costs a process. */
export class ControlClient {
  readonly #unanswered: ((lines: string[]) => void)[] = [];
  readonly #deadline = setTimeout(() => this.#checkDeadline(), REPLY_TIMEOUT_MS);
  #closed = false;

  constructor(
    private readonly child: ChildProcessByStdio<Writable, Readable, null>,
    private readonly listener: ControlListener,
  ) {
    const parser = new ControlParser();
    child.stdout.on('data', (chunk: Buffer) => {
      for (const message of parser.push(chunk)) this.#receive(message);
    });
    const ended = (): void => this.#fail('the pane has closed');
    child.on('error', ended).on('exit', ended).stdin.on('error', ended);
  }

  /**
   * tmux runs the commands back to back, with no output of a pane in between. `onReplies` is a callback and not a
   * promise so that it runs in its place among the output: all before it is older than the replies, and all after newer.
   */
  send(commands: string[], onReplies?: (replies: string[][]) => void): void {
    if (this.#unanswered.length > MAX_UNANSWERED || this.child.stdin.writableLength > MAX_UNSENT_BYTES)
      this.#fail('input is coming faster than tmux takes it');
    if (this.#closed) return;
    if (this.#unanswered.length === 0) this.#deadline.refresh();
    const replies: string[][] = [];
    const collect = (lines: string[]): unknown => replies.push(lines) === commands.length && onReplies?.(replies);
    this.#unanswered.push(...commands.map(() => collect));
    this.child.stdin.write(`${commands.join('\n')}\n`);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#deadline);
    // The server keeps a client until its last output has been read, so this one is left to end by itself.
    this.child.stdin.end();
    setTimeout(() => this.child.kill('SIGKILL'), REPLY_TIMEOUT_MS).unref();
  }

  #receive(message: ControlMessage): void {
    if (this.#closed) return;
    if (message.type !== 'reply') this.listener.onMessage(message);
    else if (!message.ok) this.#fail(`tmux refused a command (${message.lines.join(' ')})`);
    else {
      this.#deadline.refresh();
      this.#unanswered.shift()?.(message.lines);
    }
  }

  #checkDeadline(): void {
    if (this.#unanswered.length > 0) this.#fail(`tmux did not answer in ${REPLY_TIMEOUT_MS / 1000} s`);
  }

  #fail(why: string): void {
    if (this.#closed) return;
    this.close();
    this.listener.onEnd(new OverdeckError('UNAVAILABLE', `${why}.`));
  }
}
