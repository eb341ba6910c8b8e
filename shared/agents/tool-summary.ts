const TELLING_FIELDS = ['command', 'cmd', 'file_path', 'notebook_path', 'url', 'query', 'pattern', 'description'];

/** The part of a tool's input that says what it will do: its command, its path, or failing that all of it. */
export function toolSummary(input: unknown): string {
  if (typeof input !== 'object' || input === null) return String(input ?? '');
  const fields = input as Record<string, unknown>;
  const telling = TELLING_FIELDS.map((name) => fields[name]).find((value) => typeof value === 'string');
  return telling ?? JSON.stringify(input);
}
