import { randomUUID } from 'node:crypto';
import { OverdeckError } from '../contract/errors.ts';
import { LIMITS } from '../contract/limits.ts';
import type { PromptStatus, PromptView, SessionView } from '../contract/session.ts';
import { squash } from '../contract/text.ts';
import type { PromptRecord, StoredPrompts } from '../store/prompts.ts';
import type { Ledger } from './ledger.ts';

/** Why a prompt may have to wait. */
export const HOLDS = {
  dialog: 'a dialog is open',
  noInput: 'the engine is not showing its input box',
  draft: 'someone has a draft in the input box',
  turn: 'the agent is still working on the last prompt',
} as const;

const WITHDRAWN = 'it was taken out of the queue';
const HELD_TOO_LONG_MS = 60_000;

/** A session's prompts, from being accepted until the engine's record shows them. They go in one at a time. */
export class PromptQueue {
  /** Changed since the session's last commit. */
  readonly unsaved = new Set<PromptRecord>();
  #queued: PromptRecord[];
  #newest: PromptRecord | undefined;

  constructor(
    private readonly sessionId: string,
    private readonly stored: StoredPrompts,
    private readonly ledger: Ledger,
  ) {
    this.#queued = stored.queuedPrompts(sessionId);
    const [newest] = stored.recentPrompts(sessionId, 1);
    this.#newest = this.#queued.find(({ id }) => id === newest?.id) ?? newest;
  }

  get length(): number {
    return this.#queued.length;
  }

  get head(): PromptRecord | undefined {
    return this.#queued[0];
  }

  /** A prompt is about to go in. One behind a dialog or a turn counts, so that the session is not idle for a moment when that ends. */
  get isMoving(): boolean {
    return [null, HOLDS.dialog, HOLDS.turn].some((reason) => reason === this.head?.reason);
  }

  /** The prompt that was sent with this key before, if any. */
  sentWith(key: string, text: string): PromptRecord | undefined {
    const earlier = this.stored.findPrompt(this.sessionId, 'key', key);
    if (!earlier || earlier.text === text) return earlier;
    throw new OverdeckError('CONFLICT', 'that idempotency key was used for a different prompt. Use a new key.');
  }

  add(text: string, key: string, time: string, note: string | null = null): PromptRecord {
    if (this.length >= LIMITS.queuedPrompts) {
      const holdUp = this.head?.reason ?? 'the engine has not taken the first';
      throw new OverdeckError('TOO_LARGE', `${this.length} prompts are already queued, which is the limit: ${holdUp}.`);
    }
    const { sessionId } = this;
    const prompt: PromptRecord = {
      id: randomUUID(),
      sessionId,
      key,
      text,
      note,
      status: 'queued',
      step: 'waiting',
      reason: null,
      createdAt: time,
      changedAt: time,
    };
    this.#queued.push(prompt);
    this.#newest = prompt;
    this.#announce(prompt, time);
    return prompt;
  }

  /** Undoes the `add` of a prompt that could not be stored. Its event is the caller's to drop. */
  discard(prompt: PromptRecord): void {
    this.#queued = this.#queued.filter((queued) => queued !== prompt);
    this.unsaved.delete(prompt);
    this.#newest = this.#queued.at(-1) ?? this.stored.recentPrompts(this.sessionId, 1)[0];
  }

  /** Says why the prompt cannot go in yet, or with null that it can. */
  hold(prompt: PromptRecord, reason: string | null, time: string): void {
    if (prompt.status !== 'queued' || prompt.reason === reason) return;
    prompt.reason = reason;
    this.#announce(prompt, time);
  }

  advance(prompt: PromptRecord, step: PromptRecord['step'], time: string): void {
    Object.assign(prompt, { step, changedAt: time });
    this.unsaved.add(prompt);
  }

  settle(prompt: PromptRecord, status: Exclude<PromptStatus, 'queued'>, reason: string | null, time: string): void {
    if (prompt.status === 'delivered') return;
    Object.assign(prompt, { status, reason });
    this.#queued = this.#queued.filter((queued) => queued !== prompt);
    this.#announce(prompt, time);
  }

  /** The engine recorded a prompt. One that we had given up on still counts, if it turns up after all. */
  confirm(recorded: string, time: string): void {
    const prompt = this.head ?? this.#newest;
    if (!prompt || prompt.step === 'waiting' || prompt.status === 'delivered' || recorded === '') return;
    const [sent, got] = [squash(prompt.text), squash(recorded)];
    if (sent === got || isItsImage(sent, got)) this.settle(prompt, 'delivered', null, time);
    // Text with nothing in common is someone else's prompt, and ours may yet follow.
    else if (prompt.status === 'queued' && (sent.includes(got) || got.includes(sent))) {
      const sizes = `${recorded.length} characters for the ${prompt.text.length} sent`;
      this.settle(prompt, 'failed', `the engine recorded different text, ${sizes}, and is acting on it`, time);
    }
  }

  /** The engine's process has ended. A prompt that was never typed can wait for the next one. */
  abandon(reason: string, time: string, options: { keepWaiting: boolean }): void {
    for (const prompt of this.#queued) {
      if (prompt.step === 'waiting' && options.keepWaiting) continue;
      this.settle(prompt, prompt.step === 'entered' ? 'unknown' : 'failed', reason, time);
    }
  }

  /** Takes back the prompts that are not yet typed, and returns them. */
  withdraw(time: string): PromptRecord[] {
    const waiting = this.#queued.filter(({ step }) => step === 'waiting');
    for (const prompt of waiting) this.settle(prompt, 'failed', WITHDRAWN, time);
    return waiting;
  }

  /** A prompt that has been held back for long, or else the newest if it failed. */
  undelivered(): SessionView['undeliveredPrompt'] {
    const prompt = this.head ?? this.#newest;
    if (!prompt?.reason || prompt.reason === WITHDRAWN || prompt.reason === HOLDS.turn) return null;
    if (prompt.status === 'queued' && Date.now() - Date.parse(prompt.changedAt) < HELD_TOO_LONG_MS) return null;
    return { promptId: prompt.id, reason: prompt.reason, at: prompt.changedAt };
  }

  #announce(prompt: PromptRecord, time: string): void {
    prompt.changedAt = time;
    this.unsaved.add(prompt);
    this.ledger.emit('session.prompt.changed', time, {
      promptId: prompt.id,
      status: prompt.status,
      reason: prompt.reason ?? undefined,
    });
  }
}

export function promptView({ id, sessionId, status, step, reason, text, note, createdAt }: PromptRecord): PromptView {
  const withdrawable = status === 'queued' && step === 'waiting';
  return { promptId: id, sessionId, status, reason, text, note, withdrawable, createdAt };
}

/** The engines attach an image whose path is pasted, and record a tag in its place. */
function isItsImage(sent: string, got: string): boolean {
  return /^(\[Image#\d+\])+$/.test(got) && /\.(png|jpe?g|gif|webp)['"]?$/i.test(sent);
}
