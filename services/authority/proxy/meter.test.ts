import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sse } from '#tests/rig/model/upstream.ts';
import { Meter } from './meter.ts';

const ANTHROPIC = [
  sse('message_start', {
    message: {
      model: 'opus',
      usage: { input_tokens: 100, cache_read_input_tokens: 40, cache_creation_input_tokens: 3, output_tokens: 1 },
    },
  }),
  ': ping\n\n',
  sse('content_block_delta', { delta: { text: 'é\n"usage":{"output_tokens":999}' } }),
  sse('message_delta', { usage: { input_tokens: null, output_tokens: 7 } }),
  sse('message_stop', {}),
].join('');

const OPENAI_REPLY = {
  model: 'opus',
  usage: { input_tokens: 143, input_tokens_details: { cached_tokens: 40, cache_write_tokens: 3 }, output_tokens: 7 },
};
const OPENAI = [
  sse('response.created', { response: { model: 'opus', usage: null } }),
  sse('response.output_text.delta', { delta: 'é' }),
  sse('response.completed', { response: OPENAI_REPLY }),
].join('');

function read(provider: 'claude' | 'codex', bytes: Buffer, cuts: number[] = []) {
  const meter = new Meter(provider, 4000);
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, end] of edges.slice(1).entries()) meter.push(bytes.subarray(edges[index], end));
  return meter.finish();
}

test.each([
  ['claude', ANTHROPIC],
  ['claude', ANTHROPIC.replaceAll('\n', '\r\n')],
  ['codex', OPENAI],
  ['codex', OPENAI.trimEnd()],
  ['codex', JSON.stringify(OPENAI_REPLY, null, 2)],
] as const)('the counts of %s are exact however the answer is split (%#)', (provider, answer) => {
  const usage = { input: 100, cacheRead: 40, cacheWrite: 3, output: 7 };
  fc.assert(
    fc.property(fc.array(fc.nat()), (cuts) => {
      expect(read(provider, Buffer.from(answer), cuts)).toEqual({ model: 'opus', usage, estimated: false });
    }),
  );
});

test('an answer that stops anywhere before its last count is estimated, and never as nothing', () => {
  const end = Buffer.from(OPENAI).length - 3;
  fc.assert(
    fc.property(fc.nat(end), (length) => {
      const reading = read('codex', Buffer.from(OPENAI).subarray(0, length));
      expect(reading).toMatchObject({ estimated: true, usage: { input: 1000, output: 1 } });
    }),
  );
});

test('no event of any shape gives a count that is not a whole number', () => {
  const names = fc.constantFrom('usage', 'message', 'response', 'delta', 'model', 'input_tokens', 'output_tokens');
  const event = fc.oneof(fc.jsonValue(), fc.object({ key: names, maxDepth: 3 }));
  fc.assert(
    fc.property(fc.constantFrom('claude', 'codex'), fc.array(event), (provider, events) => {
      const stream = events.map((value) => `data: ${JSON.stringify(value)}\n\n`).join('');
      for (const count of Object.values(read(provider, Buffer.from(stream)).usage))
        expect(Number.isSafeInteger(count) && count >= 0).toBe(true);
    }),
  );
});
