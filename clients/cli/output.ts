/** Replaces what a terminal would obey, so that an agent's text cannot move the cursor, retitle the window or reorder a line. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

export function print(text: string): void {
  if (text !== '') process.stdout.write(`${printable(text)}\n`);
}

export function printJson(data: unknown): void {
  process.stdout.write(`${JSON.stringify(data)}\n`);
}

/** Prints many lines, and waits if the reader is slow. */
export async function printLines<T>(items: T[], json: boolean, asText: (item: T) => string): Promise<void> {
  const text = items.map((item) => `${json ? JSON.stringify(item) : printable(asText(item))}\n`).join('');
  if (!process.stdout.write(text)) await new Promise((resolve) => process.stdout.once('drain', resolve));
}

/** For errors and progress. It goes to stderr, so that stdout stays what a script expects. */
export function note(message: string): void {
  process.stderr.write(`odctl: ${printable(message)}\n`);
}

export function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function oneLine(text: string, maxChars: number): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > maxChars ? `${line.slice(0, maxChars - 1)}…` : line;
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

/** How long ago, as `42s`, `7m`, `3h` or `2d`. */
export function age(time: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const [unit, size] = (
    [
      ['d', 86_400],
      ['h', 3600],
      ['m', 60],
    ] as const
  ).find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** The time of day in this machine's zone. */
export function clock(time: string): string {
  return new Date(time).toTimeString().slice(0, 8);
}
