import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { LineSplitter } from '#shared/agents/lines.ts';
import { LIMITS } from '#shared/contract/limits.ts';

const MAX_STDERR_CHARS = 2000;

/**
 * Becomes the program, beside a watcher that ends the whole process group once descriptor 3 closes. The kernel closes
 * that when this process dies, so not even SIGKILL leaves an agent at work.
 */
const TETHER = `(trap '' TERM; read _ <&3; kill -TERM 0; sleep 5; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`;

export interface TetheredOptions {
  cwd: string;
  input: string;
  /** Ends the program. */
  signal: AbortSignal;
}

export interface Exit {
  /** The exit status, or the name of a signal. */
  status: number | string;
  /** The end of it. */
  stderr: string;
}

/** Runs a program and gives `onLine`'s yield for each line that it prints. However this ends, the program has too. */
export async function* runTethered<T>(
  command: string[],
  { cwd, input, signal }: TetheredOptions,
  onLine: (line: string) => Iterable<T>,
): AsyncGenerator<T, Exit> {
  const child = spawn('/bin/sh', ['-c', TETHER, 'sh', ...command], {
    cwd,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  await once(child, 'spawn');
  const [stdin, stdout, stderr, tether] = child.stdio as unknown as [Writable, Readable, Readable, Writable];
  const letGo = (): void => void tether.destroy();
  const closed = once(child.once('exit', letGo), 'close');
  signal.addEventListener('abort', letGo);
  if (signal.aborted) letGo();

  let complaints = '';
  stderr.setEncoding('utf8').on('data', (text: string) => {
    complaints = (complaints + text).slice(-MAX_STDERR_CHARS);
  });
  // A program may exit without reading its input; its exit status tells the story.
  stdin.on('error', () => {}).end(input);
  try {
    const lines = new LineSplitter(LIMITS.transcriptLineBytes);
    for await (const chunk of stdout as AsyncIterable<Buffer>)
      for (const { text } of lines.push(chunk)) if (text !== null) yield* onLine(text);
    const [code, signalName] = await closed;
    return { status: code ?? signalName, stderr: complaints.trim() };
  } finally {
    signal.removeEventListener('abort', letGo);
    letGo();
    await closed;
  }
}
