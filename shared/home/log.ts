import { appendFileSync, renameSync, statSync } from 'node:fs';
import { type Logger, pino, stdTimeFunctions } from 'pino';
import type { Home } from './paths.ts';

export type { Logger };

const MAX_LOG_BYTES = 10 * 1024 * 1024;

/**
 * Writes JSON lines to the home's log, keeping one older file. Every process appends by name and holds
 * no descriptor, so any of them can rotate it.
 */
export function createLogger(home: Home, options: { echo: boolean }): Logger {
  const write = (line: string): void => {
    if (options.echo) process.stderr.write(line);
    try {
      appendFileSync(home.log, line, { mode: 0o600 });
      if (statSync(home.log).size > MAX_LOG_BYTES) renameSync(home.log, `${home.log}.1`);
    } catch {
      // A full disk must not turn a log line into a crash.
    }
  };
  return pino(
    { base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    { write },
  );
}
