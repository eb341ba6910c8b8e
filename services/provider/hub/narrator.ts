import { randomUUID } from 'node:crypto';
import type { Activity, Ledger } from '#shared/agents/ledger.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { Outcome } from '#shared/contract/session.ts';
import { cut } from '#shared/contract/text.ts';
import type { ProviderEvent } from '#shared/provider/events.ts';
import type { Line } from './line.ts';

const MAX_TOOL_NAME_CHARS = 100;

/** Tells a ledger what a provider's events mean. It does no I/O and reads no clock. */
export class Narrator {
  /** The pieces of the text that is being written. A text is told whole, once something else follows it. */
  #text = '';
  #hasSpoken = false;
  #recap: string | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly activity: Activity,
    private readonly line: Pick<Line, 'key' | 'hideKey'>,
  ) {}

  read(event: ProviderEvent, time: string): void {
    const { ledger } = this;
    const { hideKey } = this.line;
    switch (event.kind) {
      case 'text_delta':
        this.#write(event.text);
        break;
      case 'done':
        if (!this.#hasSpoken) this.#write(event.text);
        this.tellText(time);
        break;
      case 'tool_start': {
        this.tellText(time);
        const tool = cut(hideKey(event.tool || 'tool'), MAX_TOOL_NAME_CHARS);
        const summary = hideKey(event.title || toolSummary(event.input));
        ledger.apply({ type: 'tool-start', callId: hideKey(event.toolId), tool, summary }, time);
        break;
      }
      case 'tool_end':
        ledger.apply({ type: 'tool-end', callId: hideKey(event.toolId), ok: event.ok !== false }, time);
        break;
      case 'recap_end':
        this.#recap = event.recap && hideKey(event.recap).trim();
        break;
      case 'turn_input_required': {
        this.tellText(time);
        const item = { text: hideKey(event.prompt), options: [], multiple: false, freeText: true };
        ledger.apply({ type: 'question', callId: randomUUID(), items: [item], blocking: true }, time);
        this.#hasSpoken = false;
        break;
      }
      case 'turn_completed':
        this.end({ outcome: 'completed' }, time);
        break;
      case 'turn_cancelled':
        this.end({ outcome: 'interrupted' }, time);
        break;
      case 'turn_failed':
        this.end({ outcome: 'failed', error: hideKey(event.error.message || event.error.code) }, time);
        break;
      // As with any engine, reasoning and housekeeping give no events. Whoever has the prompt starts the turn.
      case 'thinking_title':
      case 'thinking_delta':
      case 'context_compact':
      case 'recap_start':
      case 'turn_started':
      case 'user_message':
        break;
      default:
        event satisfies never;
    }
  }

  /** Ends the open turn, if there is one. */
  end(how: { outcome: Outcome; error?: string }, time: string): void {
    this.tellText(time);
    if (this.activity.turn && this.#recap) this.activity.turn.recap = this.#recap;
    this.ledger.apply({ type: 'turn-end', ...how }, time);
    [this.#hasSpoken, this.#recap] = [false, undefined];
  }

  /** Tells what has been written so far. */
  tellText(time: string): void {
    const text = this.line.hideKey(this.#text);
    this.#text = '';
    if (text.trim() !== '') this.ledger.apply({ type: 'text', text, final: true }, time);
  }

  /** Keeps enough beyond what an event can hold that no cut falls inside the key, which would then go unrecognized. */
  #write(piece: string): void {
    const room = LIMITS.eventTextChars + 2 * this.line.key.length;
    if (this.#text.length > room) return;
    this.#hasSpoken ||= piece.trim() !== '';
    this.#text += piece;
    if (this.#text.length > room) this.#text = this.line.hideKey(this.#text);
  }
}
