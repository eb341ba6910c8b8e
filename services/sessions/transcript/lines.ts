import { open } from 'node:fs/promises';
import { type Line, LineSplitter } from '#shared/agents/lines.ts';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';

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
