import type { Line } from '#shared/agents/lines.ts';
import type { TranscriptFormat } from '../engines/engine.ts';
import type { Session } from '../session.ts';
import type { Binding } from '../store/schema.ts';
import { TranscriptReader } from './reader.ts';

/** Where one conversation's records come from: a file or a database. */
export interface Source {
  /** It calls `wake` by itself when there may be more to read. */
  readonly isWatching: boolean;
  /** There may be records that it cannot get at. */
  readonly isStalled: boolean;
  /** Reads a bounded amount, and commits its events with the new position. True if no more can be read for now. */
  read(): boolean;
  close(): void;
}

export interface SourceParts {
  session: Session;
  format: TranscriptFormat;
  binding: Binding;
  wake(): void;
  onError(error: unknown): void;
}

/** Applies lines to the session and moves its binding past them. The caller commits. */
export function applyLines({ session, format, binding }: SourceParts, lines: Line[], isAtEnd: boolean): void {
  const problems: string[] = [];
  const reader = new TranscriptReader(format, binding, {
    facts: (facts, time) => session.apply(facts, time),
    damaged: (problem) => problems.push(problem),
  });
  for (const line of lines) reader.read(line);
  if (problems[0]) session.warn(problems.length > 1 ? `${problems[0]}, and ${problems.length - 1} more` : problems[0]);
  if (isAtEnd) reader.rest(false);
}

/** Goes back to the first record. Those that were reported already count as history. */
export function rewind(binding: Binding): void {
  Object.assign(binding, { offset: 0, anchor: '', historyUntil: binding.time ?? binding.historyUntil });
}
