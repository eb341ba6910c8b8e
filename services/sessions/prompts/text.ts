import { OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';

/** Text as it may be pasted into a terminal. A control character could end the paste and press keys, so it is refused. */
export function pasteable(raw: string): string {
  const text = raw.trim().replace(/\r\n?/g, '\n');
  const bytes = Buffer.byteLength(text);
  if (bytes === 0) throw new OverdeckError('INVALID', 'the text is empty.');
  if (bytes > LIMITS.promptBytes) {
    throw new OverdeckError(
      'TOO_LARGE',
      `the text has ${bytes} bytes, and the limit is ${LIMITS.promptBytes}. Put it in a file and name the file.`,
    );
  }
  const control = /[^\P{Cc}\n\t]/u.exec(text);
  if (control) {
    const code = control[0].charCodeAt(0).toString(16).padStart(4, '0').toUpperCase();
    const line = text.slice(0, control.index).split('\n').length;
    throw new OverdeckError(
      'INVALID',
      `line ${line} has the control character U+${code}, which a terminal would obey. Remove it.`,
    );
  }
  return text;
}

/** `/clear` is a command to the engine, which leaves no prompt in its record. `/etc/hosts is wrong` is not. */
export function isSlashCommand(text: string): boolean {
  return /^\/[\w:-]+(\s|$)/.test(text);
}

/**
 * The text with the spaces that keep an agent's input box from acting on it: a leading `!` would run a shell
 * command, a trailing backslash would turn Enter into a line break, and a trailing `@name` would open a picker.
 */
export function defused(text: string): string {
  return `${text.startsWith('!') ? ' ' : ''}${text} `;
}

/** Whether an input box shows this prompt, or the part of it that fits. Engines fold long pastes into a `[…]` tag. */
export function showsPrompt(draft: string, text: string): boolean {
  const letters = (value: string): string => value.replace(/[^a-z0-9]/gi, '');
  const whole = letters(text);
  return (
    draft !== '' &&
    draft.split(/\[(?:Pasted|Image|\.\.\.Truncated)[^\]]*\]/).every((part) => whole.includes(letters(part)))
  );
}
