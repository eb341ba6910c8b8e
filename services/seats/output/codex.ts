import { z } from 'zod';
import type { Fact } from '#shared/agents/facts.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';

const TOOL_ITEMS = ['command_execution', 'file_change', 'mcp_tool_call', 'collab_tool_call', 'web_search'];

const count = z.number().nonnegative().catch(0);

const itemSchema = z.looseObject({
  id: z.string(),
  type: z.string(),
  text: z.string().optional(),
  status: z.string().default('completed'),
  changes: z.array(z.object({ path: z.string() })).optional(),
});

const recordSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal(['item.started', 'item.completed']), item: itemSchema }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
  z.object({
    type: z.literal('turn.completed'),
    usage: z.object({
      input_tokens: count,
      cached_input_tokens: count,
      cache_write_input_tokens: count,
      output_tokens: count,
    }),
  }),
]);

/** One line of `codex exec --json`. */
export function readCodex(line: unknown): Fact[] {
  const record = recordSchema.safeParse(line).data;
  if (!record) return [];
  if (record.type === 'turn.failed') return [{ type: 'turn-end', outcome: 'failed', error: record.error.message }];
  if (record.type === 'turn.completed') {
    const {
      cached_input_tokens: cacheRead,
      cache_write_input_tokens: cacheWrite,
      output_tokens: output,
    } = record.usage;
    const input = Math.max(0, record.usage.input_tokens - cacheRead - cacheWrite);
    return [
      { type: 'usage', messageId: 'turn', usage: { input, cacheRead, cacheWrite, output } },
      { type: 'turn-end', outcome: 'completed' },
    ];
  }
  const { id: callId, type: tool, text, status, changes } = record.item;
  const isDone = record.type === 'item.completed';
  if (tool === 'agent_message') return isDone && text ? [{ type: 'text', text, final: false }] : [];
  if (!TOOL_ITEMS.includes(tool)) return [];
  // Some calls are reported only once they are done. The ledger passes over a second start.
  const summary = changes?.map(({ path }) => path).join(', ') ?? toolSummary(record.item);
  const start: Fact = { type: 'tool-start', callId, tool, summary };
  return isDone ? [start, { type: 'tool-end', callId, ok: status === 'completed' }] : [start];
}
