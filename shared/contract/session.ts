import { z } from 'zod';
import { SESSION_STATES } from './states.ts';

export const sessionStateSchema = z.enum(SESSION_STATES);

/** Token counts. `input` leaves out what was read from or written to the cache. */
export const usageSchema = z.object({
  input: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;

export const questionItemSchema = z.object({
  text: z.string(),
  options: z.array(z.string()),
  /** One for each option, where the engine gives any. */
  descriptions: z.array(z.string()).optional(),
  /** Several options may be chosen. */
  multiple: z.boolean(),
  /** An answer in the user's own words is accepted. */
  freeText: z.boolean(),
});
export type QuestionItem = z.infer<typeof questionItemSchema>;

export const questionSchema = z.object({
  questionId: z.string(),
  kind: z.enum(['choice', 'permission', 'dialog']),
  questions: z.array(questionItemSchema),
  /** For a permission, the tool that wants it. */
  tool: z.string().optional(),
});
export type Question = z.infer<typeof questionSchema>;

/** The answer to one item of a question: options by their index from 0, the user's own words, or both. */
export const answerSchema = z.object({
  options: z.array(z.number().int().nonnegative()).max(64).default([]),
  text: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

export const outcomeSchema = z.enum(['completed', 'interrupted', 'failed']);
export type Outcome = z.infer<typeof outcomeSchema>;

export const promptStatusSchema = z.enum(['queued', 'delivered', 'failed', 'unknown']);
export type PromptStatus = z.infer<typeof promptStatusSchema>;

export interface PromptView {
  promptId: string;
  sessionId: string;
  status: PromptStatus;
  /** Why it is held, or why it was not delivered. */
  reason: string | null;
  text: string;
  createdAt: string;
}

export interface TurnSummary {
  turnId: string;
  outcome: Outcome;
  recap: string;
  endedAt: string;
}

export interface UsageLimit {
  message: string;
  resetsAt: string | null;
}

/** A session as every view shows it. */
export interface SessionView {
  id: string;
  name: string;
  engine: string;
  machine: string;
  machineName: string;
  cwd: string;
  /** The git branch of `cwd`, or the short hash of a detached HEAD. */
  branch: string | null;
  state: z.infer<typeof sessionStateSchema>;
  stateSince: string;
  model: string | null;
  effort: string | null;
  createdAt: string;
  /** The engine's own id for the conversation. It changes with `/clear`; `id` does not. */
  conversationId: string | null;
  transcript: string | null;
  pane: string | null;
  pid: number | null;
  question: (Question & { askedAt: string }) | null;
  turnId: string | null;
  currentTool: string | null;
  /** Sub-agents and shells that still run in the background. */
  backgroundTasks: number;
  lastTurn: TurnSummary | null;
  usage: Usage;
  limit: UsageLimit | null;
  /** Why the session is gone. */
  reason: string | null;
  /** It is gone, and Overdeck is about to bring it back. */
  restoring: boolean;
  queuedPrompts: number;
  /** A prompt that has been held back for a minute, or the newest if it could not be delivered. */
  undeliveredPrompt: { promptId: string; reason: string; at: string } | null;
}
