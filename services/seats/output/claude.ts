import { messageSchema, resultSchema } from '#shared/agents/claude-print.ts';
import type { Fact } from '#shared/agents/facts.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';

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
