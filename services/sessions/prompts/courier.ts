import { setTimeout as sleep } from 'node:timers/promises';
import { HOLDS } from '#shared/agents/prompt-queue.ts';
import type { PromptRecord } from '#shared/store/prompts.ts';
import { now } from '#shared/time/clock.ts';
import { pollUntil } from '#shared/time/poll.ts';
import type { ScreenView } from '../engines/engine.ts';
import type { HookSpool } from '../hooks/spool.ts';
import type { Observer } from '../observer.ts';
import type { Scroller } from '../scroller.ts';
import type { Session } from '../session.ts';
import type { Pane } from '../terminal/pane.ts';
import { defused, isSlashCommand, showsPrompt } from './text.ts';

/** How long a tool call that passed its hook just before the pause has to raise its dialog. */
const DIALOG_SETTLE_MS = 500;
const ECHO_TIMEOUT_MS = 4000;
const SUBMIT_TIMEOUT_MS = 3000;
const RECORD_TIMEOUT_MS = 15_000;

/**
 * Types the queue's first prompt into the engine, a step at a time.
 *
 * Enter on a permission dialog approves it, so Enter is pressed only on seeing our own text in the input box.
 * And so that no dialog can open between that look and the key, new tool calls are paused while we type.
 */
export class Courier {
  #retried: PromptRecord | null = null;
  /** Since when the engine has been idle with our prompt gone from its box and not in its record. */
  #unaccountedSinceMs: number | null = null;

  constructor(
    private readonly parts: { session: Session; pane: Pane; observer: Observer; scroller: Scroller; spool: HookSpool },
  ) {}

  /** Takes the next step that `view`, a fresh look at the screen, allows. */
  async advance(view: ScreenView): Promise<void> {
    const { session } = this.parts;
    const prompt = session.prompts.head;
    if (!prompt) return;
    if (!session.record.run?.ready)
      return session.prompts.hold(prompt, session.question?.blocking ? HOLDS.dialog : null, now());
    if (prompt.step === 'entered') return this.#followUp(prompt, view);
    // That passes by itself, and is no reason to give anyone.
    if (view.kind === 'loading') return;
    const obstacle = this.#obstacle(view, prompt);
    session.prompts.hold(prompt, obstacle, now());
    if (obstacle === null) await this.#whileSafe(prompt, (draft) => this.#type(prompt, draft));
  }

  #obstacle(view: ScreenView, prompt: PromptRecord): string | null {
    const { session, observer } = this.parts;
    if (hasDialog(view) || session.question?.blocking || observer.expectsDialog) return HOLDS.dialog;
    if (view.kind !== 'input') return HOLDS.noInput;
    if (session.engine.isUnguarded && (session.record.activity.turn || view.activity === 'busy')) return HOLDS.turn;
    return view.draft !== '' && prompt.step === 'waiting' ? HOLDS.draft : null;
  }

  async #whileSafe(prompt: PromptRecord, act: (draft: string) => Promise<void>): Promise<void> {
    const { session, scroller, spool } = this.parts;
    await spool.pauseTools(async () => {
      const { turn, tasks } = session.record.activity;
      if (turn || tasks.length > 0) await sleep(session.engine.dialogSettleMs ?? DIALOG_SETTLE_MS);
      await scroller.atNewest(async (view) => {
        if (view.kind === 'input' && prompt.status === 'queued' && !this.#obstacle(view, prompt)) await act(view.draft);
      });
    });
  }

  async #type(prompt: PromptRecord, draft: string): Promise<void> {
    const { session, pane, observer } = this.parts;
    if (prompt.step === 'pasted') {
      // A dialog or a restart came between the paste and Enter.
      if (showsPrompt(draft, prompt.text)) return this.#enter(prompt);
      return this.#fail(prompt, 'the paste was interrupted, and nothing was submitted');
    }
    // Hermes, for one, looks for it behind the space that `defused` adds.
    if (session.engine.isUnguarded && prompt.text.startsWith('!'))
      return this.#fail(
        prompt,
        `${session.engine.name} would run it as a shell command. Begin it with something other than "!"`,
      );
    this.#save(prompt, 'pasted');
    if (!session.engine.transcript) {
      await pane.paste(prompt.text);
      return this.#enter(prompt);
    }
    for (const piece of session.engine.pastes(defused(prompt.text))) await pane.paste(piece);
    let previous = '';
    const echoed = await pollUntil(
      async () => {
        const view = await observer.look();
        if (view.kind !== 'input' || this.#obstacle(view, prompt)) return 'blocked';
        const steady = view.draft !== '' && view.draft === previous;
        previous = view.draft;
        return steady && 'shown';
      },
      { timeoutMs: ECHO_TIMEOUT_MS, intervalMs: 60 },
    );
    if (echoed === 'shown') return this.#enter(prompt);
    if (echoed === null) this.#fail(prompt, 'the engine did not show the pasted text, and nothing was submitted');
  }

  async #enter(prompt: PromptRecord): Promise<void> {
    this.#unaccountedSinceMs = null;
    this.#save(prompt, 'entered');
    await this.parts.pane.press('Enter');
  }

  /** Enter was pressed, and the transcript has not shown the prompt yet. */
  async #followUp(prompt: PromptRecord, view: ScreenView): Promise<void> {
    const { session } = this.parts;
    if (view.kind === 'input' && showsPrompt(view.draft, prompt.text)) {
      if (Date.now() - Date.parse(prompt.changedAt) < SUBMIT_TIMEOUT_MS) return;
      if (this.#retried === prompt) return this.#giveUp(prompt);
      return this.#whileSafe(prompt, async (draft) => {
        this.#retried = prompt;
        if (showsPrompt(draft, prompt.text)) await this.#enter(prompt);
      });
    }
    if (!session.engine.transcript || isSlashCommand(prompt.text))
      return session.prompts.settle(prompt, 'delivered', null, now());
    // Codex records a prompt sent during a turn only at the turn's next model call, however far off that is.
    if (session.record.activity.turn || session.busyOnScreen || hasDialog(view)) this.#unaccountedSinceMs = null;
    else this.#unaccountedSinceMs ??= Date.now();
    if (this.#unaccountedSinceMs !== null && Date.now() - this.#unaccountedSinceMs > RECORD_TIMEOUT_MS) {
      const advice = session.record.binding ? undefined : session.engine.discovery?.advice;
      const doubt = advice ? `its conversation is not known. ${advice}` : 'the engine has not recorded it';
      session.prompts.settle(prompt, 'unknown', `it was submitted, but ${doubt}`, now());
    }
  }

  /** Text that is left in the box would hold up every later prompt, as someone's draft. */
  async #giveUp(prompt: PromptRecord): Promise<void> {
    const { session, pane } = this.parts;
    const key = session.record.activity.turn ? undefined : session.engine.keys.clearInput;
    if (key) await pane.press(key);
    const cause = isSlashCommand(prompt.text) ? 'the engine has no such command' : 'the engine did not take it';
    this.#fail(prompt, `typed, not submitted: ${key ? cause : 'it is still in the input box'}`);
  }

  #save(prompt: PromptRecord, step: PromptRecord['step']): void {
    this.parts.session.prompts.advance(prompt, step, now());
    this.parts.session.commit();
  }

  #fail(prompt: PromptRecord, reason: string): void {
    this.parts.session.prompts.settle(prompt, 'failed', reason, now());
  }
}

function hasDialog({ kind }: ScreenView): boolean {
  return kind === 'dialog' || kind === 'scrolled';
}
