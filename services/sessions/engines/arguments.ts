import { OverdeckError } from '#shared/contract/errors.ts';

/** Refuses arguments that choose a conversation: they would be passed again at each resume, and fight ours. */
export function refuseConversationArguments(args: string[], reserved: string[]): void {
  const found = findArgument(args, reserved);
  if (found) {
    throw new OverdeckError(
      'INVALID',
      `Overdeck chooses the conversation, so "${found}" cannot follow "--". Use \`odctl session start --resume ID\`.`,
    );
  }
}

/** Refuses options that carry a prompt. A bare prompt is left out of a resume, but these would give it again. */
export function refusePromptArguments(args: string[], reserved: string[]): void {
  const found = findArgument(args, reserved);
  if (found)
    throw new OverdeckError('INVALID', `"${found}" would repeat its prompt at each resume. Use --prompt before "--".`);
}

function findArgument(args: string[], names: string[]): string | undefined {
  return args.find((arg) => names.includes(arg.split('=')[0] ?? arg));
}

export function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}
