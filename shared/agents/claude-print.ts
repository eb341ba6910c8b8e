// The lines of `claude --print --output-format stream-json`.
import { z } from 'zod';

const count = z.number().nonnegative().catch(0);

const blockSchema = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().optional(),
  /** Of a tool's result: a text, or a list of blocks. */
  content: z.unknown().optional(),
});

export const messageSchema = z.object({
  type: z.enum(['assistant', 'user']),
  /** Set for what a sub-agent says and does. */
  parent_tool_use_id: z.null().optional(),
  message: z.object({ content: z.array(blockSchema) }),
});

export const resultSchema = z.object({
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

export const systemSchema = z.object({ type: z.literal('system'), subtype: z.string(), session_id: z.uuid() });

/** A piece of a block, with `--include-partial-messages`. The whole block follows in a message. */
export const deltaSchema = z.object({
  type: z.literal('stream_event'),
  parent_tool_use_id: z.null().optional(),
  event: z.object({ delta: z.object({ text: z.string().optional(), thinking: z.string().optional() }) }),
});
