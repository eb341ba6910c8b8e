import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { OpenQuestion } from '#shared/agents/ledger.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';
import type { Clock } from '#shared/time/clock.ts';
import type { ScreenView } from '../engines/engine.ts';
import type { Hook } from '../hooks/spool.ts';
import type { Session } from '../session.ts';
import { couldBeCropped, type Dialog, fingerprint, letters } from '../terminal/dialog.ts';

const DIALOG_DELAY_MS = 3000;
const MAX_REQUESTS = 16;
const SLICE_LETTERS = 24;

type DialogView = ScreenView & { kind: 'dialog' };

interface PermissionRequest {
  tool: string;
  summary: string;
  fromSubagent: boolean;
  firedAtMs: number;
}

/**
 * Turns the dialogs on a screen into questions. A permission hook only says what a dialog is about, because the user's own
 * hooks may answer it first, and nothing reports an answer given in the terminal.
 */
export class DialogTracker {
  #requests: PermissionRequest[] = [];
  /** The fingerprint of the dialog that was last asked about, until a look finds something else. */
  #asked: string | null = null;

  constructor(private readonly deps: { session: Session; clock: Clock }) {}

  /** The open question that was found on the screen. */
  get shown(): OpenQuestion | undefined {
    return this.deps.session.record.activity.questions.find(({ screen }) => screen);
  }

  /** A hook has announced a dialog that has not been seen yet. */
  get expectsDialog(): boolean {
    return this.#requests.some(({ firedAtMs }) => this.deps.clock.nowMs() - firedAtMs < DIALOG_DELAY_MS);
  }

  /** The tool of a permission that a hook has announced in this turn, and whose dialog has not been found. */
  get unseenRequest(): string | null {
    const { turn, turnStartedAt = '', tasks } = this.deps.session.record.activity;
    const isOpen = ({ firedAtMs, fromSubagent }: PermissionRequest): boolean =>
      fromSubagent ? tasks.length > 0 : turn !== null && firedAtMs >= Date.parse(turnStartedAt);
    return this.#requests.findLast(isOpen)?.tool ?? null;
  }

  /** The transcript has closed a question whose dialog a busy engine has not taken off the screen yet. */
  get mayLag(): boolean {
    return this.#asked !== null && !this.shown && !this.expectsDialog;
  }

  /** True if the hook announces a dialog. */
  noteHook({
    hook_event_name: event,
    tool_name: tool = '',
    tool_input: input,
    agent_id: agentId,
    firedAtMs,
  }: Hook): boolean {
    // Claude fires PermissionRequest for its AskUserQuestion tool too. That question is read from the transcript.
    if (event !== 'PermissionRequest' || tool === 'AskUserQuestion') return false;
    const request = { tool, summary: toolSummary(input), fromSubagent: Boolean(agentId), firedAtMs };
    this.#requests = [...this.#requests, request].slice(-MAX_REQUESTS);
    return true;
  }

  /** Takes each look, also one that is not believed yet. */
  noteView(view: ScreenView): void {
    if (view.kind !== 'dialog' || fingerprint(view.dialog) !== this.#asked) this.#asked = null;
  }

  closeShown(): void {
    const { session } = this.deps;
    if (this.shown) session.ledger.close(this.shown, session.now());
  }

  /** Neither a hook nor a record accounts for this dialog, as with one that is answered and still drawn. */
  mayBeLeftOver({ role, dialog, confirmWith }: DialogView): boolean {
    if (this.shown?.screen?.fingerprint === fingerprint(dialog)) return false;
    if (role === 'choice') return !this.deps.session.record.activity.questions.some(({ kind }) => kind === 'choice');
    return role === 'permission' ? this.#requests.length === 0 : confirmWith !== undefined;
  }

  /** Opens the question that a dialog asks, unless it is open already. */
  show(dialog: Dialog, role: DialogView['role'], paneSize: string): void {
    const { session } = this.deps;
    const { questions, turn } = session.record.activity;
    if (role === 'choice' && questions.some(({ kind, blocking, screen }) => kind === 'choice' && blocking && !screen)) {
      this.closeShown();
      return;
    }

    const request = this.#takeRequest(dialog);
    const shown = this.shown;
    const drawn = { fingerprint: fingerprint(dialog), paneSize };
    this.#asked = drawn.fingerprint;
    if (
      shown?.screen &&
      (shown.screen.fingerprint === drawn.fingerprint || (!request && this.#isResized(shown, dialog, paneSize)))
    ) {
      Object.assign(shown.screen, drawn);
      // The same words with a second hook behind them are a new request, which an old answer must not reach.
      const askedAgain = request && shown.screen.fromHook && request.firedAtMs > Date.parse(shown.askedAt);
      if (!askedAgain) return;
    }
    this.closeShown();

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
      session.now(),
    );
  }

  /** Whether `dialog` is the open question drawn at another size, with no sign of a newer one. */
  #isResized({ screen, questions, askedAt }: OpenQuestion, dialog: Dialog, paneSize: string): boolean {
    if (!screen || screen.paneSize === paneSize) return false;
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
}
