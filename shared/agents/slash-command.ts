/** The command that a prompt begins with, such as `/clear`, or null. `/etc/hosts is wrong` has none. */
export function commandOf(text: string): string | null {
  return /^\/[\w:-]+(?=\s|$)/.exec(text)?.[0] ?? null;
}

/** A slash command is for the engine, and the model may never hear it. */
export function isSlashCommand(text: string): boolean {
  return commandOf(text) !== null;
}
