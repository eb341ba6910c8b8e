import { ZodError } from 'zod';
import type { Fact } from '#shared/agents/facts.ts';
import type { Line } from '#shared/agents/lines.ts';
import { describeIssues } from '#shared/contract/issues.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import type { TranscriptFormat } from '../engines/engine.ts';

/** How far a transcript has been read. Saved with the events that the reading gave. */
export interface Progress {
  /** Always at the start of a line. */
  offset: number;
  /** The time of the newest record so far. */
  time: string | null;
  /** Records up to this time are history: already reported, or from before Overdeck was there. */
  historyUntil: string | null;
  memory: unknown;
}

export interface FactSink {
  facts(facts: Fact[], time: string): void;
  damaged(problem: string): void;
}

export function newProgress(format: TranscriptFormat): Progress {
  return { offset: 0, time: null, historyUntil: null, memory: format.initialMemory() };
}

/** The line that `text`, which ends in a line break, is in a file. */
export function toLine(text: string): Line {
  const bytes = Buffer.byteLength(text);
  return { text: bytes > LIMITS.transcriptLineBytes ? null : text, bytes };
}

/** Turns a transcript's lines into facts, moving `progress` along. A bad line is reported and skipped. */
export class TranscriptReader {
  constructor(
    private readonly format: TranscriptFormat,
    private readonly progress: Progress,
    private readonly sink: FactSink,
  ) {}

  read(line: Line): void {
    const at = this.progress.offset;
    this.progress.offset += line.bytes;
    let facts: Fact[];
    try {
      facts = this.#factsOf(line);
    } catch (error) {
      // JSON.parse quotes the line in its message, and a transcript can hold secrets.
      const problem =
        error instanceof ZodError
          ? describeIssues(error)
          : error instanceof SyntaxError
            ? 'it is not JSON'
            : (error as Error).message;
      this.sink.damaged(`skipped the line at byte ${at}: ${problem}`);
      return;
    }
    this.#report(facts);
  }

  /** Call this on reaching the end of the file; `final` if nothing more will be written. */
  rest(final: boolean): void {
    this.#report(this.format.atRest?.(this.progress.memory, final) ?? []);
  }

  #factsOf({ text, bytes }: Line): Fact[] {
    if (text === null) throw new Error(`it has ${bytes} bytes, and the limit is ${LIMITS.transcriptLineBytes}`);
    const json = text.trim();
    if (json === '') return [];
    if (!json.startsWith('{')) throw new Error('it is not a JSON object');
    const record: Record<string, unknown> = JSON.parse(json);

    const { progress } = this;
    const ms = (this.format.timeOf ?? timestampOf)(record);
    if (!Number.isNaN(ms)) {
      const time = new Date(ms).toISOString();
      if (progress.historyUntil !== null && time <= progress.historyUntil) return [];
      if (progress.time === null || time > progress.time) progress.time = time;
    }
    return this.format.read(record, progress.memory);
  }

  #report(facts: Fact[]): void {
    if (facts.length > 0) this.sink.facts(facts, this.progress.time ?? new Date().toISOString());
  }
}

function timestampOf({ timestamp }: Record<string, unknown>): number {
  return typeof timestamp === 'string' ? Date.parse(timestamp) : Number.NaN;
}
