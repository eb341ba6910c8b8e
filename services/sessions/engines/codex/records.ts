import type { Fact } from '#shared/agents/facts.ts';
import { toolSummary } from '#shared/agents/tool-summary.ts';
import { tryJson } from '#shared/contract/json.ts';
import { resetTime } from '../reset-time.ts';
import {
  blockingAnswersSchema,
  blockingQuestionSchema,
  callOutputSchema,
  callSchema,
  goalUpdatedSchema,
  itemSchema,
  type partsSchema,
  pickerRepliesSchema,
  settingsSchema,
  taskEndedSchema,
  taskStartedSchema,
  usageRecordSchema,
} from './record-schemas.ts';

export interface Memory {
  threadId: string | null;
  /** A turn that has started, but whose prompt is in a later record. */
  awaitingPrompt: { turnId?: string } | null;
  /** The text of each item of the open blocking question, by the id that its answer will carry. */
  askedTexts: Record<string, string>;
  /** A goal that was just set. It leaves no prompt in the record, and stands for that of its first turn. */
  newGoal?: string;
}

type Payload = Record<string, unknown>;

export function initialMemory(): Memory {
  return { threadId: null, awaitingPrompt: null, askedTexts: {} };
}

export function readRecord(record: Record<string, unknown>, memory: Memory): Fact[] {
  const payload = (record.payload ?? {}) as Payload;
  switch (record.type) {
    case 'session_meta':
      memory.threadId ??= typeof payload.id === 'string' ? payload.id : null;
      return [];
    case 'turn_context':
      return readSettings(payload);
    case 'token_usage_record':
      return readUsage(payload, memory);
    case 'event_msg':
      return readEvent(payload, memory, typeof record.timestamp === 'string' ? record.timestamp : undefined);
    case 'response_item':
      if (payload.type === 'function_call' || payload.type === 'custom_tool_call')
        return inTurn(readCall(payload, memory), memory);
      return String(payload.type).endsWith('_call_output') ? readCallOutput(payload, memory) : [];
    default:
      return [];
  }
}

function readEvent(payload: Payload, memory: Memory, recordedAt: string | undefined): Fact[] {
  switch (payload.type) {
    case 'task_started': {
      const { turn_id: turnId, turn_attribution: attribution } = taskStartedSchema.parse(payload);
      const typed = ['user', 'queue'].includes(attribution?.turn_trigger ?? 'user');
      memory.awaitingPrompt = typed ? { turnId } : null;
      if (typed) return [];
      const goal = memory.newGoal;
      memory.newGoal = undefined;
      return [
        { type: 'turn-start', turnId, prompt: goal ? `/goal ${goal}` : '', origin: goal ? 'human' : 'automatic' },
      ];
    }
    case 'thread_goal_updated': {
      const goal = goalUpdatedSchema.safeParse(payload).data?.goal;
      memory.newGoal = goal?.status === 'active' && goal.tokensUsed === 0 ? goal.objective : undefined;
      return [];
    }
    case 'task_complete':
    case 'turn_aborted': {
      const { turn_id: turnId, error } = taskEndedSchema.parse(payload);
      if (error) {
        const limited = error.codex_error_info === 'usage_limit_exceeded';
        const limit = limited ? { message: error.message, resetsAt: resetTime(error.message, recordedAt) } : undefined;
        return inTurn([{ type: 'turn-end', outcome: 'failed', turnId, error: error.message, limit }], memory);
      }
      // A task with neither prompt nor output, such as /compact, was no turn.
      memory.awaitingPrompt = null;
      return [{ type: 'turn-end', outcome: payload.type === 'turn_aborted' ? 'interrupted' : 'completed', turnId }];
    }
    case 'item_completed':
      return readItem(payload.item, memory);
    case 'thread_settings_applied':
      return readSettings(payload.thread_settings);
    default:
      return [];
  }
}

/** Output proves that a turn is under way, even if no prompt ever came. */
function inTurn(facts: Fact[], memory: Memory): Fact[] {
  const started = memory.awaitingPrompt;
  memory.awaitingPrompt = null;
  return started ? [{ type: 'turn-start', ...started, prompt: '', origin: 'automatic' }, ...facts] : facts;
}

function readItem(value: unknown, memory: Memory): Fact[] {
  const item = itemSchema.parse(value);
  const text = textOf(item.content);
  if (item.type === 'UserMessage') {
    const started = memory.awaitingPrompt;
    memory.awaitingPrompt = null;
    const replies = readPickerReplies(text);
    if (started) return [...replies, { type: 'turn-start', ...started, prompt: text, origin: 'human' }];
    return replies.length > 0 ? replies : [{ type: 'steer', prompt: text }];
  }
  if (item.type === 'AgentMessage') {
    if (!item.questions?.length) return inTurn([{ type: 'text', text, final: false }], memory);
    const items = item.questions.map(({ title, options }) => ({
      text: title,
      options,
      multiple: false,
      freeText: true,
    }));
    return inTurn([{ type: 'question', callId: asyncQuestionId(item.id), items, blocking: false }], memory);
  }
  if (item.type !== 'SubAgentActivity' || !item.agent_thread_id) return [];
  const taskId = item.agent_thread_id;
  if (item.kind === 'started')
    return [{ type: 'task-start', taskId, subagent: true, description: item.agent_path ?? '' }];
  return item.kind === 'interacted' ? [] : [{ type: 'task-end', taskId }];
}

/** The call that asks returns at once, so the question gets an id that this output does not close. */
function asyncQuestionId(callId: unknown): string {
  return `${callId}-async`;
}

/** An answer given in Codex's own picker arrives as a user message that wraps JSON. */
function readPickerReplies(text: string): Fact[] {
  const json = /^<send_user_message_question_reply>(.*)<\/send_user_message_question_reply>$/s.exec(text)?.[1];
  const replies = json === undefined ? [] : (pickerRepliesSchema.safeParse(tryJson(json)).data ?? []);
  const answers = Object.fromEntries(replies.map(({ question, answer }) => [question, answer]));
  return replies.map(({ questionItemId }) => {
    return { type: 'tool-end', callId: asyncQuestionId(/,"([^"]+)",/.exec(questionItemId)?.[1]), ok: true, answers };
  });
}

function readCall(payload: Payload, memory: Memory): Fact[] {
  const { call_id: callId, name: tool, arguments: json, input: script } = callSchema.parse(payload);
  if (tool === 'request_user_input_async') return [];
  const input = json === undefined ? undefined : tryJson(json);
  const asked = tool === 'request_user_input' ? blockingQuestionSchema.safeParse(input).data : undefined;
  if (!asked)
    return [{ type: 'tool-start', callId, tool, summary: script ? scriptSummary(script) : toolSummary(input) }];
  memory.askedTexts = Object.fromEntries(asked.questions.map(({ id, question }) => [id, question]));
  const items = asked.questions.map(({ question, options }) => ({
    text: question,
    options: options.map(({ label }) => label),
    descriptions: options.map(({ description }) => description),
    multiple: false,
    freeText: true,
  }));
  return [{ type: 'question', callId, items, blocking: true }];
}

/** Current models reach the shell through a JavaScript program. Its command says more than its source does. */
function scriptSummary(script: string): string {
  const literal = /\bcmd"?\s*:\s*("(?:[^"\\]|\\.){0,4000}")/.exec(script)?.[1];
  return toolSummary((literal && tryJson(literal)) ?? script);
}

function readCallOutput(payload: Payload, memory: Memory): Fact[] {
  const { call_id: callId, output } = callOutputSchema.parse(payload);
  if (!callId) return [];
  const text = textOf(output);
  const failed = /^(Script failed|aborted)|"exit_code":-?[1-9]|^Process exited with code -?[1-9]/m.test(
    text.slice(0, 400),
  );
  const given = text.startsWith('{"answers"') ? blockingAnswersSchema.safeParse(tryJson(text)).data : undefined;
  if (!given) return [{ type: 'tool-end', callId, ok: !failed }];
  const answers = Object.entries(given.answers).map(([id, { answers: parts }]) => {
    const words = parts.filter((part) => parts.length === 1 || part !== 'None of the above');
    return [memory.askedTexts[id] ?? id, words.map((part) => part.replace(/^user_note: /, '')).join(', ')];
  });
  return [{ type: 'tool-end', callId, ok: true, answers: Object.fromEntries(answers) }];
}

/** `token_count` repeats running totals, and a fork replays its parent's records: neither is counted. */
function readUsage(payload: Payload, memory: Memory): Fact[] {
  const { thread_id: threadId, response_id: messageId, usage } = usageRecordSchema.parse(payload);
  if (threadId && memory.threadId && threadId !== memory.threadId) return [];
  const { cached_input_tokens: cacheRead, cache_write_input_tokens: cacheWrite, output_tokens: output } = usage;
  const input = Math.max(0, usage.input_tokens - cacheRead - cacheWrite);
  return [{ type: 'usage', messageId, usage: { input, cacheRead, cacheWrite, output } }];
}

function readSettings(value: unknown): Fact[] {
  const { model, effort, reasoning_effort: reasoningEffort } = settingsSchema.parse(value);
  return [{ type: 'settings', model, effort: effort ?? reasoningEffort ?? null }];
}

function textOf(parts: ReturnType<typeof partsSchema.parse>): string {
  return typeof parts === 'string' ? parts : parts.map((part) => part.text ?? '').join('');
}
