// What the proxy's benchmarks ask of the mock provider, and what it answers.

export const MODEL = 'claude-bench';
export const REQUEST_BYTES = 50 * 1024;
export const USAGE = { input_tokens: 12_800, output_tokens: 20 };

/** A header, since parsing the body would slow the mock. A `held` stream stays open until `RELEASE_PATH` is asked for. */
export const MANNER_HEADER = 'x-bench-manner';
export type Manner = 'plain' | 'streamed' | 'held';
export const RELEASE_PATH = '/release';

/** `text` is new for each run, so that only that run's mock can have given an answer. */
export function answersSaying(text: string): { plain: string; firstEvent: string; laterEvents: string } {
  const event = (type: string, data: object = {}): string =>
    `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
  const message = { id: 'msg_bench', type: 'message', role: 'assistant', model: MODEL };
  const delta = event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } });
  return {
    plain: JSON.stringify({ ...message, content: [{ type: 'text', text }], stop_reason: 'end_turn', usage: USAGE }),
    firstEvent: event('message_start', { message: { ...message, content: [], usage: { ...USAGE, output_tokens: 1 } } }),
    laterEvents: [
      event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      delta.repeat(USAGE.output_tokens),
      event('content_block_stop', { index: 0 }),
      event('message_delta', { delta: { stop_reason: 'end_turn' }, usage: { output_tokens: USAGE.output_tokens } }),
      event('message_stop'),
    ].join(''),
  };
}

/** A conversation of 1 KB turns. */
export function requestBody(manner: Manner): Buffer {
  const messages = Array.from({ length: REQUEST_BYTES / 1024 }, (_, turn) => ({
    role: turn % 2 === 0 ? 'assistant' : 'user',
    content: `Turn ${turn}. `.padEnd(1024, 'Read the file, and say what it does. '),
  }));
  return Buffer.from(JSON.stringify({ model: MODEL, max_tokens: 1024, stream: manner !== 'plain', messages }));
}
