import { basename } from 'node:path';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { Engine } from '../engine.ts';

/** The user's shell. It has no turns: it is working while a command holds the terminal. */
export const shell: Engine = {
  name: 'shell',
  program: (env) => env.SHELL || 'sh',
  launch({ args, model, effort }) {
    if (model || effort) throw new OverdeckError('INVALID', 'a shell has no model or effort. Leave those options out.');
    return { args };
  },
  readScreen: (screen, { program }) => ({
    kind: 'input',
    draft: '',
    activity: screen.command === basename(program) ? 'idle' : 'busy',
  }),
  pastes: (prompt) => [prompt],
  keys: { interrupt: 'C-c' },
};
