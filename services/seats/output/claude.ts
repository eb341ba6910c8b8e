import { z } from 'zod';
import type { Fact } from '#shared/agents/facts.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';

const count = z.number().nonnegative().catch(0);

const blockSchema = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().optional(),
});

const messageSchema = z.object({
  type: z.enum(['assistant', 'user']),
  /** Set for what a sub-agent says and does. */
  parent_tool_use_id: z.null().optional(),
  message: z.object({ content: z.array(blockSchema) }),
});

const resultSchema = z.object({
  type: z.literal('result'),
  uuid: z.string().default(''),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().optional(),
  usage: z.object({
    input_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    output_tokens: count,
  }),
});

/** One line of `claude --print --output-format stream-json`. */
export function readClaude(record: unknown): Fact[] {
  const result = resultSchema.safeParse(record).data;
  if (result) {
    const { input_tokens: input, output_tokens: output, ...cache } = result.usage;
    const usage = {
      input,
      output,
      cacheRead: cache.cache_read_input_tokens,
      cacheWrite: cache.cache_creation_input_tokens,
    };
    const error = result.is_error ? (result.result ?? result.subtype) : undefined;
    return [
      { type: 'usage', messageId: result.uuid, usage },
      { type: 'turn-end', outcome: result.is_error ? 'failed' : 'completed', error },
    ];
  }
  const { type: speaker, message } = messageSchema.safeParse(record).data ?? {};
  return (message?.content ?? []).flatMap(({ type, text, id, name, input, tool_use_id, is_error }): Fact | [] => {
    if (type === 'text' && text && speaker === 'assistant') return { type: 'text', text, final: false };
    if (type === 'tool_use' && id && name)
      return { type: 'tool-start', callId: id, tool: name, summary: toolSummary(input) };
    return tool_use_id ? { type: 'tool-end', callId: tool_use_id, ok: !is_error } : [];
  });
}
