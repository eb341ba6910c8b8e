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
