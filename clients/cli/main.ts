import { CommanderError } from 'commander';
import { toClientError } from '#clients/sdk/index.ts';
import { ERROR_CODES, hasErrno } from '#shared/contract/errors.ts';
import { note } from './output.ts';
import { createProgram } from './program.ts';

const MISUSE = ERROR_CODES.INVALID.exit;

const { program, context } = createProgram();

// `odctl events | head` is no failure.
process.stdout.on('error', (error) => hasErrno(error, 'EPIPE') && !context.isDaemon && process.exit());

function fail(thrown: unknown): void {
  if (thrown instanceof CommanderError) {
    process.exitCode = thrown.exitCode === 0 ? 0 : MISUSE;
  } else {
    const error = toClientError(thrown);
    note(error.message);
    process.exitCode = ERROR_CODES[error.code].exit;
  }
}

void program
  .parseAsync()
  .catch(fail)
  // A socket that is still trying to reconnect must not keep a finished command alive.
  .then(() => process.stdout.write('', () => process.exit()));
