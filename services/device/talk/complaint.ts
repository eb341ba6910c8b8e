import { messageOf } from '#shared/contract/errors.ts';
import { fitLine } from './fit.ts';

/** An error as a sentence for a small screen. */
export function complaint(error: unknown, maxBytes: number): string {
  const message = messageOf(error).replaceAll('`', '');
  return fitLine(message.replace(/^(the|that|this|an?|no|it|nothing|answer)\b/, capitalised), maxBytes);
}

/** Only common words get this, since a message may begin with a session's name. */
function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
