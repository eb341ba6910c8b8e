import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Deck } from '../rig/deck.ts';

/** The soak's own eyes and hands: one tmux control client for all panes, which shares no code with Overdeck's. */
export class TmuxClient {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting: { resolve(lines: string[]): void; reject(error: Error): void }[] = [];
  #block: { guard: string; lines: string[] } | null = null;
  hasEnded = false;

  /** A control client must attach somewhere. `sessionId` is a shell's, so that no agent notices a client. */
  constructor(deck: Deck, sessionId: string) {
    const attach = ['attach-session', '-f', 'no-output,ignore-size', '-t', `=${sessionId}`];
    this.#child = spawn('tmux', ['-u', '-N', '-S', deck.home.tmuxSocket, '-C', ...attach], { env: deck.env });
    this.#child.stdin.on('error', () => {});
    createInterface(this.#child.stdout).on('line', (line) => this.#read(line));
    this.#child.on('close', () => {
      this.hasEnded = true;
      for (const { reject } of this.#waiting.splice(0)) reject(new Error('the tmux server has died'));
    });
  }

  run(...words: string[]): Promise<string[]> {
    if (this.hasEnded) return Promise.reject(new Error('the tmux server has died'));
    const quoted = words.map((word) => `"${word.replace(/["\\$]/g, '\\$&').replaceAll('\n', '\\n')}"`);
    this.#child.stdin.write(`${quoted.join(' ')}\n`);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  #read(line: string): void {
    const block = this.#block;
    if (!block) {
      // The last flag is 1 for a command that this client sent.
      if (/^%begin .* 1$/.test(line)) this.#block = { guard: line.slice('%begin '.length), lines: [] };
    } else if (line === `%end ${block.guard}` || line === `%error ${block.guard}`) {
      this.#block = null;
      const caller = this.#waiting.shift();
      if (line.startsWith('%end')) caller?.resolve(block.lines);
      else caller?.reject(new Error(`tmux: ${block.lines.join(' ')}`));
    } else block.lines.push(line);
  }
}
