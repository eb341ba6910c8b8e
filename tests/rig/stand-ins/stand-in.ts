export const RULE = '─'.repeat(78);
export const QUESTION = { text: 'Which colour?', options: ['Red', 'Blue'] };

/** What we believe of an engine whose program cannot be had: what it stores, and what it draws. */
export interface StandIn {
  /** Begins a conversation, or with `id` opens one again. */
  open(place: { env: NodeJS.ProcessEnv; cwd: string; id?: string }): Conversation;
  input(state: { prompts: string[]; draft: string; isBusy: boolean }): string[];
  permission(command: string, cursor: number): string[];
  /** The rows of `QUESTION`, and the engine's own below them. `ticks` makes it a multiple choice. */
  question(state: { cursor: number; ticks?: number[]; typed?: string }): string[];
  /** The key that ticks a row, where `#` is the row's digit, and the key that ends a turn. */
  keys: { tick: string; interrupt: string };
  /** The commands that the user's settings have it run at each prompt. */
  hooks(env: NodeJS.ProcessEnv): string[];
}

export interface Conversation {
  id: string;
  path: string;
  /** Leaves the mark by which newer versions say which process has it open. */
  claim(tty: string): void;
  prompt(text: string): void;
  call(callId: string, command: string): void;
  result(callId: string, ok: boolean): void;
  /** Ends the turn. Each reply uses `REPLY_USAGE`. */
  reply(text: string): void;
  interrupt(): void;
  fail(message: string): void;
  /** Starts a sub-agent, and does whatever ends it. */
  delegate(task: string): void;
  compact(): void;
  /** Runs statements on its own connection, if it keeps a database. */
  sql?(statements: string): void;
  close(): void;
}

let lastMs = 0;

/** A test that makes many records leaves the clock ahead, and test files share a process. */
export function resetClock(): void {
  lastMs = 0;
}

/** The time, but never the same twice. */
export function tickMs(): number {
  lastMs = Math.max(lastMs + 1, Date.now());
  return lastMs;
}
