// Apart from the supervisor's code, which the command that only starts one need not load.
import { spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { OverdeckError } from '#shared/contract/errors.ts';
import { SUPERVISED_FLAG } from './services.ts';

export interface UpOptions {
  port?: number;
  listen?: string;
  /** Absolute paths. Both, or neither. */
  cert?: string;
  key?: string;
  publicUrl?: string;
  /** One process for each service, in place of one for them all. */
  separate?: boolean;
}

export interface UpReporter {
  progress(message: string): void;
  ready(): void;
}

/** What a detached supervisor tells the command that started it. */
export type Report = { progress: string } | { ready: true } | { error: string };

/** Runs `supervise` in a process that outlives this one. Resolves when Overdeck is up. */
export function superviseDetached(options: UpOptions, reporter: UpReporter, wrapper: string[] = []): Promise<void> {
  const flags = Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return value === undefined ? [] : value === true ? flag : `${flag}=${value}`;
  });
  const [program = '', ...args] = [...wrapper, ...ownCommand('up', SUPERVISED_FLAG, ...flags)];
  const child = spawn(program, args, { detached: true, cwd: '/', stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  return new Promise<void>((resolve, reject) => {
    child.on('message', (report: Report) => {
      if ('progress' in report) reporter.progress(report.progress);
      else if ('error' in report) reject(new OverdeckError('FAILED', report.error));
      else resolve(reporter.ready());
    });
    child.on('error', reject);
    child.on('disconnect', () =>
      reject(new OverdeckError('FAILED', 'the supervisor ended while starting. Run `odctl up` to see why.')),
    );
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

export function ownCommand(command: 'up' | 'service', ...args: string[]): string[] {
  // A mostly idle daemon has no use for a young generation of tens of megabytes, nor a supervisor for V8's optimiser.
  const frugal = ['--max-semi-space-size=2', ...(command === 'up' ? ['--no-opt'] : [])];
  return [process.execPath, ...frugal, realpathSync(process.argv[1] ?? ''), command, ...args];
}
