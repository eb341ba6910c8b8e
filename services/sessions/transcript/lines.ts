import { createReadStream } from 'node:fs';
import { type Line, LineSplitter } from '#shared/agents/lines.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';

const CHUNK_BYTES = 256 * 1024;

/** The lines of a file or pipe, a chunk's worth at a time. Finish with each group before asking for the next. */
export async function* linesOf(path: string): AsyncGenerator<Iterable<Line>> {
  const splitter = new LineSplitter(LIMITS.transcriptLineBytes);
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) yield splitter.push(chunk);
  } catch (error) {
    throw new OverdeckError('FAILED', `cannot read ${path}: ${messageOf(error)}`, { cause: error });
  }
  yield [splitter.end()];
}
