import { z } from 'zod';

// Only the fields that Overdeck reads. Everything else in a record is dropped unread.

const count = z.number().catch(0);
const text = z.string().optional().catch(undefined);

export const partsSchema = z.union([z.string(), z.array(z.object({ text }))]);

export const taskStartedSchema = z.object({
  turn_id: text,
  turn_attribution: z.object({ turn_trigger: text }).nullish(),
});

export const taskEndedSchema = z.object({
  turn_id: text,
  error: z.object({ message: z.string(), codex_error_info: z.unknown().optional() }).nullish(),
});

export const itemSchema = z.object({
  type: z.string(),
  id: text,
  content: partsSchema.catch(''),
  kind: text,
  agent_thread_id: text,
  agent_path: text,
  questions: z.array(z.object({ title: z.string(), options: z.array(z.string()).catch([]) })).nullish(),
});

export const callSchema = z.object({ call_id: z.string(), name: z.string(), arguments: text, input: text });

export const callOutputSchema = z.object({ call_id: text, output: partsSchema.catch('') });

export const blockingQuestionSchema = z.object({
  questions: z.array(
    z.object({
      id: z.string(),
      question: z.string(),
      options: z.array(z.object({ label: z.string(), description: z.string().catch('') })).catch([]),
    }),
  ),
});

export const blockingAnswersSchema = z.object({
  answers: z.record(z.string(), z.object({ answers: z.array(z.string()) })),
});

export const pickerRepliesSchema = z.array(
  z.object({ question: z.string(), answer: z.string(), questionItemId: z.string() }),
);

export const usageRecordSchema = z.object({
  thread_id: text,
  response_id: z.string(),
  usage: z.object({
    input_tokens: count,
    cached_input_tokens: count,
    cache_write_input_tokens: count,
    output_tokens: count,
  }),
});

export const settingsSchema = z.object({ model: text, effort: text, reasoning_effort: text });

export const goalUpdatedSchema = z.object({
  goal: z.object({ objective: z.string(), status: text, tokensUsed: count }),
});
