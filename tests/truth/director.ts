import type { Entry, Reply } from '../rig/model/script.ts';

/** `s4t17x` is the 17th prompt of the fourth session. A sub-agent's task has `a` for `t`. */
const TOKEN = /s(\d+)[ta]\d+x/g;

/** A reply, or a function that makes it from the request. */
export type Line = Reply | ((entries: Entry[]) => Reply);

export type RequestListener = (tokens: string[], entries: Entry[]) => void;

/** The model's side of one session. */
export class Script {
  readonly #unheard = new Map<string, Line[]>();
  #lines: Line[] = [];
  #tokens = 0;

  constructor(
    private readonly number: number,
    private readonly onRequest: RequestListener,
  ) {}

  /** Returns a new token. The first request that holds it gets the first of `lines`, and later requests the others. */
  cue(lines: Line[], speaker: 'user' | 'agent' = 'user'): string {
    const token = `s${this.number}${speaker === 'user' ? 't' : 'a'}${++this.#tokens}x`;
    this.#unheard.set(token, lines);
    return token;
  }

  /** Adds a reply for a request that brings no new token, such as a compaction. */
  follow(line: Line): void {
    this.#lines.push(line);
  }

  replyTo(tokens: string[], entries: Entry[]): Reply {
    const prompts = tokens.filter((token) => token.includes('t'));
    if (prompts.length === 0) return play(this.#unheard.get(tokens[0])?.shift(), entries);
    this.onRequest(prompts, entries);
    for (const token of prompts) {
      this.#lines = this.#unheard.get(token) ?? this.#lines;
      this.#unheard.delete(token);
    }
    return play(this.#lines.shift(), entries);
  }
}

/** Hands each request to the script of the session whose tokens it holds. It keeps nothing of a request. */
export class Director {
  readonly #scripts = new Map<number, Script>();
  #sessions = 0;

  open(onRequest: RequestListener): { number: number; script: Script } {
    const number = ++this.#sessions;
    const script = new Script(number, onRequest);
    this.#scripts.set(number, script);
    return { number, script };
  }

  close(number: number): void {
    this.#scripts.delete(number);
  }

  replyTo(entries: Entry[]): Reply {
    const found = entries.flatMap(({ text }) => [...text.matchAll(TOKEN)]);
    const tokens = found.map(([token]) => token);
    return this.#scripts.get(Number(found.at(-1)?.[1]))?.replyTo(tokens, entries) ?? play(undefined, entries);
  }
}

function play(line: Line | undefined, entries: Entry[]): Reply {
  return typeof line === 'function' ? line(entries) : (line ?? { say: 'Nothing was scripted for this.' });
}
