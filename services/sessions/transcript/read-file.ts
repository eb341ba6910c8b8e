import { open } from 'node:fs/promises';
import { Ledger, newActivity } from '#shared/agents/ledger.ts';
import { type Line, LineSplitter } from '#shared/agents/lines.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { type OverdeckEvent, toEvent } from '#shared/contract/events.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import { engineNamed } from '../engines/index.ts';
import { newProgress, TranscriptReader } from './reader.ts';

export interface TranscriptFile {
  engine: string;
  path: string;
  /** The session id to put in the events. */
  session: string;
  onDamage(problem: string): void;
}

/** Reads a whole transcript without a daemon, in bounded memory. Yields its events in batches. */
export async function* readTranscriptFile(file: TranscriptFile): AsyncGenerator<OverdeckEvent[]> {
  const format = engineNamed(file.engine).transcript;
  if (!format) throw new OverdeckError('INVALID', `the ${file.engine} engine keeps no transcript.`);

  const batch: OverdeckEvent[] = [];
  let count = 0;
  const ledger = new Ledger(newActivity(), (draft) => {
    batch.push(toEvent(draft, { id: `${file.session}-${++count}`, machine: 'local', subject: file.session }));
  });
  const reader = new TranscriptReader(format, newProgress(format), {
    facts(facts, time) {
      for (const fact of facts) ledger.apply(fact, time);
    },
    damaged: file.onDamage,
  });
  for await (const lines of linesOf(file.path)) {
    for (const line of lines) reader.read(line);
    yield batch.splice(0);
  }
  reader.rest(true);
  yield batch;
}

/** The lines of a file or pipe, a chunk's worth at a time. Finish with each group before asking for the next. */
export async function* linesOf(path: string): AsyncGenerator<Iterable<Line>> {
  const unreadable = (error: unknown): never => {
    throw new OverdeckError('FAILED', `cannot read ${path}: ${messageOf(error)}`, { cause: error });
  };
  const handle = await open(path).catch(unreadable);
  try {
    const splitter = new LineSplitter(LIMITS.transcriptLineBytes);
    const chunk = Buffer.allocUnsafe(1024 * 1024);
    for (;;) {
      const { bytesRead } = await handle.read(chunk).catch(unreadable);
      if (bytesRead === 0) break;
      yield splitter.push(chunk.subarray(0, bytesRead));
    }
    yield [splitter.end()];
  } finally {
    await handle.close();
  }
}
