import { setTimeout as sleep } from 'node:timers/promises';
import { OverdeckError } from '#shared/contract/errors.ts';
import { squash } from '#shared/contract/text.ts';
import { pollUntil } from '#shared/time/poll.ts';
import type { Dialog } from './dialog.ts';

export interface FormTerminal {
  /** The dialog on the screen now, with everything on that screen. Throws once the question is no longer open. */
  look(): Promise<{ dialog: Dialog; everything: string } | null>;
  press(...keys: string[]): Promise<void>;
  paste(text: string): Promise<void>;
}

const STEP_TIMEOUT_MS = 4000;

/** Claude ignores Enter for about 300 ms after a dialog opens, and shows no sign of it. */
export const DEAF_MS = 600;

/** Fills in a dialog with keys. It sees each step take effect before the next, and stops if one does not. */
export class Form {
  constructor(
    private readonly terminal: FormTerminal,
    private pageShownAtMs: number,
  ) {}

  /** Waits for the page that shows `text`. */
  async awaitPage(text: string): Promise<void> {
    const opening = squash(text).slice(0, 60);
    await this.#await('show the question', ({ text, options }) => squash(text + options[0]?.label).includes(opening));
    this.pageShownAtMs = Date.now();
  }

  async moveTo(row: number): Promise<void> {
    await sleep(Math.min(DEAF_MS, Math.max(0, this.pageShownAtMs + DEAF_MS - Date.now())));
    const { cursor, runsAcross } = await this.#await(
      'offer that option',
      (dialog) => dialog.cursor !== -1 && row < dialog.options.length,
    );
    if (cursor === row) return;
    const [back, on] = runsAcross ? ['Left', 'Right'] : ['Up', 'Down'];
    await this.press(...Array<string>(Math.abs(row - cursor)).fill(row > cursor ? on : back));
    await this.#await('move to that option', (dialog) => dialog.cursor === row);
  }

  async moveToLast(): Promise<void> {
    const { options } = await this.#await('show its options', () => true);
    await this.moveTo(options.length - 1);
  }

  async setChecked(row: number, checked: boolean, key = 'Space'): Promise<void> {
    const { options } = await this.#await('show its options', () => true);
    if (options[row]?.checked === checked) return;
    await this.moveTo(row);
    await this.press(key);
    await this.awaitChecked(row, checked);
  }

  async awaitChecked(row: number, checked = true): Promise<void> {
    await this.#await('tick that option', ({ options }) => options[row]?.checked === checked);
  }

  async openField(): Promise<void> {
    await this.confirm();
    await this.#await('open its field', ({ field }) => field !== undefined);
  }

  /** Presses a key that takes the cursor off the options. */
  async leaveRows(key: string): Promise<void> {
    await this.press(key);
    await this.#await('move to its button', (dialog) => dialog.cursor === -1);
  }

  async type(text: string): Promise<void> {
    await this.terminal.paste(text);
    const ending = squash(text).slice(-12);
    await this.#await(
      'take the text',
      ({ field }, everything) => squash(field ?? everything).includes(ending) || everything.includes('[Pasted'),
    );
  }

  press(...keys: string[]): Promise<void> {
    return this.terminal.press(...keys);
  }

  async confirm(): Promise<void> {
    await this.#await('stay open', () => true);
    await this.press('Enter');
  }

  async #await(step: string, holds: (dialog: Dialog, everything: string) => boolean): Promise<Dialog> {
    const dialog = await pollUntil(
      async () => {
        const seen = await this.terminal.look();
        return seen && holds(seen.dialog, seen.everything) ? seen.dialog : null;
      },
      { timeoutMs: STEP_TIMEOUT_MS },
    );
    if (dialog) return dialog;
    throw new OverdeckError(
      'FAILED',
      `the engine's dialog did not ${step}, so nothing was confirmed. Answer it with \`odctl session attach\`.`,
    );
  }
}
