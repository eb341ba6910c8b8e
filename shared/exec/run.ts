import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { OverdeckError } from '../contract/errors.ts';

export interface RunOptions {
  timeoutMs: number;
  input?: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** An exit status besides 0 that is no failure, such as a search's "nothing found". */
  alsoFine?: number;
}

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** Runs a program without a shell and returns its output. Any exit but 0 is an error that quotes its stderr. */
export function run(program: string, args: readonly string[], options: RunOptions): Promise<string> {
  const { timeoutMs, input, cwd, env, alsoFine = 0 } = options;
  const name = basename(program);
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { cwd, env, timeout: timeoutMs, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout, stderr) => {
        if (!error || error.code === alsoFine) return resolve(stdout);
        if (error.killed) return reject(new OverdeckError('TIMEOUT', `${name} did not finish in ${timeoutMs} ms`));
        const detail = stderr.trim().slice(-2000) || `${error.signal ?? error.code}`;
        reject(new OverdeckError('FAILED', `${name} failed: ${detail}`));
      },
    );
    // A program may exit without reading its input; its exit status tells the story.
    child.stdin?.on('error', () => {}).end(input);
  });
}
