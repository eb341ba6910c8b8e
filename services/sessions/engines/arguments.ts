import { OverdeckError } from '#shared/contract/errors.ts';

/** Refuses arguments that choose a conversation: they would be passed again at each resume, and fight ours. */
export function refuseConversationArguments(args: string[], reserved: string[]): void {
  const found = args.find((arg) => reserved.includes(arg.split('=')[0] ?? arg));
  if (found) {
    throw new OverdeckError(
      'INVALID',
      `Overdeck chooses the conversation, so "${found}" cannot follow "--". Use \`odctl session start --resume ID\`.`,
    );
  }
}

export function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}
