import { readFileSync } from 'node:fs';
import { cuesIn, type SessionRecord } from './record.ts';

interface Message {
  role?: string;
  content?: string | { text?: string }[];
}

/** Reads Claude's or Codex's transcript with none of Overdeck's code, so that the two can be compared. */
export function readTranscript(path: string): SessionRecord['transcript'] {
  const messages = readFileSync(path, 'utf8').split('\n').flatMap(messageIn);
  const cuesOf = (wanted: string): string[] =>
    messages.flatMap(({ role, content = '' }) => {
      const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
      return role === wanted ? cuesIn(text) : [];
    });
  return { prompts: cuesOf('user'), replies: cuesOf('assistant') };
}

function messageIn(line: string): Message[] {
  try {
    const { type, message, payload } = JSON.parse(line);
    if (type === 'response_item' && payload.type === 'message') return [payload];
    return type === 'user' || type === 'assistant' ? [message] : [];
  } catch {
    // An engine that is killed may leave half a line.
    return [];
  }
}
