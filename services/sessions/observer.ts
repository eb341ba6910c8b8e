import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { OpenQuestion } from '#shared/agents/ledger.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';
import { isAlive } from '#shared/exec/process-identity.ts';
import { now } from '#shared/time/clock.ts';
import type { ScreenView } from './engines/engine.ts';
import type { Follower } from './follower.ts';
import type { Hook } from './hooks/spool.ts';
import type { Session } from './session.ts';
import type { Run } from './store/schema.ts';
import { couldBeCropped, type Dialog, fingerprint, letters } from './terminal/dialog.ts';
import type { Pane } from './terminal/pane.ts';
import { lastLines, type Screen } from './terminal/screen.ts';

/** How long the screen must say the same thing, over two looks at least, before it is believed. */
const STEADY_MS = 150;
/** Ending a turn cannot be taken back, and the transcript usually does it a moment later, so this waits longer. */
const QUIET_MS = 1500;
/** How long an engine may start up on a screen we cannot read before the user is called to it. */
const UNREADABLE_MS = 8000;
/** After a resize, the pane holds a jumble until the engine has drawn again. */
const REDRAW_MS = 1000;
const DIALOG_DELAY_MS = 3000;
const MAX_REQUESTS = 16;
const SLICE_LETTERS = 24;

interface PermissionRequest {
  tool: string;
  summary: string;
  fromSubagent: boolean;
  firedAtMs: number;
}

export class EngineExited extends Error {}

/**
 * Reads from the screen what no transcript records: that the engine is ready, that a dialog opened or
 * closed, that Esc ended a turn. A permission hook only says what the dialog is about, because the user's
 * own hooks may answer it first, and nothing reports an answer given in the terminal.
 */
export class Observer {
  /** What the last look saw. */
  screen: Screen = { lines: [], solidLines: [], capture: '', command: '' };
  lookedAtMs = 0;
  #sample = { key: '', sinceMs: 0, believed: false };
  #requests: PermissionRequest[] = [];
  #pane = { size: '', resizedAtMs: 0 };
  /** The fingerprint of the dialog that was last asked about, until a look finds something else. */
  #asked: string | null = null;

  constructor(private readonly parts: { session: Session; run: Run; pane: Pane; follower: Follower | null }) {}

  /** The last look saw something that a further look has yet to confirm. */
  get isUnsure(): boolean {
    return !this.#sample.believed;
  }

  get expectsDialog(): boolean {
    return this.#requests.some(({ firedAtMs }) => Date.now() - firedAtMs < DIALOG_DELAY_MS);
  }

  noteHook({
    hook_event_name: event,
    tool_name: tool = '',
    tool_input: input,
    agent_id: agentId,
    firedAtMs,
  }: Hook): void {
    // Claude also asks leave to ask a question, which the transcript has in full.
    if (event !== 'PermissionRequest' || tool === 'AskUserQuestion') return;
    const request = { tool, summary: toolSummary(input), fromSubagent: Boolean(agentId), firedAtMs };
    this.#requests = [...this.#requests, request].slice(-MAX_REQUESTS);
    this.#sample.key = '';
  }

  /** Looks at the pane and updates the session. Throws `EngineExited` if its program has ended. */
  async look(): Promise<ScreenView> {
    const { session, run, pane, follower } = this.parts;
    this.lookedAtMs = Date.now();
    const { screen, size, tty, exit } = await pane.capture();
    this.screen = screen;
    if (size !== this.#pane.size) this.#pane = { size, resizedAtMs: this.#pane.size ? this.lookedAtMs : 0 };
    if (exit) {
      this.#sample.believed = false;
      // tmux's notice of the death scrolls the top line off the screen.
      const lastWords = lastLines((await pane.capture(1)).screen, 6).replace(/\n?Pane is dead.*/, '');
      throw new EngineExited([`${session.engine.name} ${exit}`, lastWords].filter(Boolean).join(':\n'));
    }
    const view = session.engine.readScreen(screen, {
      program: run.program,
      pid: run.process?.pid ?? 0,
      env: session.env,
    });
    // Ctrl-Z. No shell stands behind the engine to take an `fg`.
    if (view.kind === 'suspended' && run.process && isAlive(run.process)) process.kill(run.process.pid, 'SIGCONT');
    // Read after the capture, so that whatever the screen shows has reached us from the transcript too.
    follower?.catchUp();
    follower?.discover({ tty, screen });
    if (follower?.isBehind) return { kind: 'loading' };

    const key = this.#keyOf(view);
    if (key !== this.#sample.key) this.#sample = { key, sinceMs: this.lookedAtMs, believed: false };
    const steadyMs = this.lookedAtMs - this.#sample.sinceMs;
    if (view.kind === 'input') session.busyOnScreen = view.activity === 'busy';
    if (view.kind !== 'dialog' || fingerprint(view.dialog) !== this.#asked) this.#asked = null;
    const isRedrawn = this.lookedAtMs - this.#pane.resizedAtMs >= REDRAW_MS;
    if (steadyMs >= STEADY_MS && isRedrawn) this.#sample.believed = this.#believe(view, steadyMs);
    session.commitIfChanged();
    return view;
  }

  /** Includes what the transcript has said, so that a screen which lags behind it is not held against it. */
  #keyOf(view: ScreenView): string {
    const { turn, questions, tasks } = this.parts.session.record.activity;
    const shown =
      view.kind === 'dialog'
        ? fingerprint(view.dialog)
        : view.kind === 'input'
          ? JSON.stringify([view.activity, view.settings])
          : '';
    const open = questions.map(({ questionId }) => questionId);
    return [view.kind, shown, this.#pane.size, turn?.id, tasks.length, ...open].join(' ');
  }

  /** False if the view needs to last longer before it means anything. */
  #believe(view: ScreenView, steadyMs: number): boolean {
    const { session, run } = this.parts;
    if (view.kind === 'scrolled') return true;
    // The transcript can close a question before a busy engine has taken its dialog off the screen.
    const mayLag = this.#asked !== null && !this.#shownQuestion() && !this.expectsDialog;
    if (mayLag && steadyMs < QUIET_MS) return false;
    if (view.kind === 'dialog') {
      // It is the second page of the question that is open.
      if (view.confirmWith && this.#shownQuestion()) return true;
      if (steadyMs < (session.engine.dialogSettleMs ?? 0) && this.#mayBeLeftOver(view)) return false;
      this.#noteDialog(view.dialog, view.role);
      return true;
    }
    const unreadable = view.kind === 'unknown' && !run.ready ? lastLines(this.screen, 15) : '';
    if (unreadable !== '') {
      // It may be a login that wants a code pasted. The question stays the same while the user types into it.
      if (this.#shownQuestion()?.questions[0]?.options.length === 0) return true;
      this.#closeShown();
      if (steadyMs >= UNREADABLE_MS) this.#noteDialog({ text: unreadable, options: [], cursor: -1 }, 'other');
      return false;
    }

    this.#closeShown();
    if (view.kind !== 'input') return true;
    if (!run.ready) {
      run.ready = true;
      session.commit();
    }
    session.noteSettings('observed', view.settings ?? {});
    const { turn, tasks } = session.record.activity;
    const endsTurn = turn !== null && (view.activity === 'idle' || view.activity === 'between-turns');
    const endsTasks = tasks.length > 0 && view.activity === 'idle';
    if ((!endsTurn && !endsTasks) || this.parts.follower?.isStalled) return true;
    if (steadyMs < QUIET_MS) return false;
    if (endsTasks) session.ledger.endTasks(now());
    const error = endsTurn ? this.#silentFailure() : null;
    const { binding } = session.record;
    const abandoned = (endsTurn && binding && session.engine.transcript?.cutOff?.(binding.memory)) || [];
    session.apply([...abandoned, error ? { type: 'turn-end', outcome: 'failed', error } : { type: 'turn-end' }], now());
    session.commit();
    return true;
  }

  /** Neither a hook nor a record accounts for this dialog, as with one that is answered and still drawn. */
  #mayBeLeftOver({ role, dialog, confirmWith }: ScreenView & { kind: 'dialog' }): boolean {
    if (this.#shownQuestion()?.screen?.fingerprint === fingerprint(dialog)) return false;
    if (role === 'choice') return !this.parts.session.record.activity.questions.some(({ kind }) => kind === 'choice');
    return role === 'permission' ? this.#requests.length === 0 : confirmWith !== undefined;
  }

  #silentFailure(): string | null {
    const { session, run } = this.parts;
    const { conversationId, time } = session.record.binding ?? {};
    if (!conversationId || !time) return null;
    const turn = { conversationId, pid: run.process?.pid ?? 0, env: session.env, sinceMs: Date.parse(time) };
    return session.engine.findFailure?.(turn) ?? null;
  }

  #noteDialog(dialog: Dialog, role: 'permission' | 'choice' | 'other'): void {
    const { session } = this.parts;
    const { questions, turn } = session.record.activity;
    if (role === 'choice' && questions.some(({ kind, blocking, screen }) => kind === 'choice' && blocking && !screen)) {
      this.#closeShown();
      return;
    }

    const request = this.#takeRequest(dialog);
    const shown = this.#shownQuestion();
    const drawn = { fingerprint: fingerprint(dialog), paneSize: this.#pane.size };
    this.#asked = drawn.fingerprint;
    if (
      shown?.screen &&
      (shown.screen.fingerprint === drawn.fingerprint || (!request && this.#isResized(shown, dialog)))
    ) {
      Object.assign(shown.screen, drawn);
      // The same words with a second hook behind them are a new request, which an old answer must not reach.
      const askedAgain = request && shown.screen.fromHook && request.firedAtMs > Date.parse(shown.askedAt);
      if (!askedAgain) return;
    }
    this.#closeShown();

    const isPermission = role === 'permission' || request !== undefined;
    const call =
      isPermission && !request?.fromSubagent
        ? (turn?.tools.find(({ summary }) => summary === request?.summary) ??
          (turn?.tools.length === 1 ? turn.tools[0] : undefined))
        : undefined;
    const warning = this.#slicedBy(dialog).length > 0 ? 'Only a part of this request fits on the screen:\n' : '';
    const text = request && request.summary !== '{}' ? `${request.tool}: ${request.summary}` : warning + dialog.text;
    session.ledger.ask(
      {
        questionId: randomUUID(),
        kind: isPermission ? 'permission' : dialog.item ? 'choice' : 'dialog',
        questions: [
          dialog.item ?? { text, options: dialog.options.map(({ label }) => label), multiple: false, freeText: false },
        ],
        tool: request?.tool,
        blocking: true,
        callId: call?.callId,
        screen: { ...drawn, fromHook: request !== undefined, text: dialog.text },
      },
      now(),
    );
  }

  /** Whether `dialog` is the open question drawn at another size, with no sign of a newer one. */
  #isResized({ screen, questions, askedAt }: OpenQuestion, dialog: Dialog): boolean {
    if (!screen || screen.paneSize === this.#pane.size) return false;
    if (this.#requests.some(({ firedAtMs }) => firedAtMs > Date.parse(askedAt))) return false;
    return couldBeCropped({ text: screen.text, labels: questions[0]?.options ?? [] }, dialog);
  }

  /** The request that this dialog visibly belongs to. To show one command and approve another would be the worst outcome. */
  #takeRequest(dialog: Dialog): PermissionRequest | undefined {
    const shown = letters(dialog.text);
    const matching = this.#requests
      .filter(({ summary }) => {
        const telling = letters(/^\/\S+$/.test(summary) ? basename(summary) : summary);
        return telling !== '' && shown.includes(telling);
      })
      .sort((a, b) => a.summary.length - b.summary.length);
    const sliced = this.#slicedBy(dialog);
    if (new Set(sliced.map(({ summary }) => summary)).size > 1) return undefined;
    const request = sliced.at(-1) ?? matching.at(-1);
    this.#requests = this.#requests.filter(({ summary }) => summary !== request?.summary);
    return request;
  }

  /** A request that is taller than the pane pushes the dialog's title off it, and so the text begins within the request. */
  #slicedBy(dialog: Dialog): PermissionRequest[] {
    if (dialog.mayGoOn)
      return this.#requests.filter(({ summary }) => letters(summary).startsWith(letters(dialog.text)));
    const opening = letters(dialog.text).slice(0, SLICE_LETTERS);
    return opening.length < SLICE_LETTERS
      ? []
      : this.#requests.filter(({ summary }) => letters(summary).includes(opening));
  }

  #shownQuestion(): OpenQuestion | undefined {
    return this.parts.session.record.activity.questions.find(({ screen }) => screen);
  }

  #closeShown(): void {
    const shown = this.#shownQuestion();
    if (shown) this.parts.session.ledger.close(shown, now());
  }
}
