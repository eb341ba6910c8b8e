import { z } from 'zod';
import { LIMITS } from './limits.ts';

export interface BossCandidate {
  id: string;
  name: string;
  machine: string;
  machineName: string;
  engine: string;
  /** Why it might be meant, the weightiest first. Each is a short phrase such as `its name has "api"`. There may be none. */
  reasons: string[];
}

/** Who should get a task. */
export interface BossRoute {
  /** The first candidate is the one. Otherwise, ask the user. */
  sure: boolean;
  /** The best first. Empty if no agent can take a task. */
  candidates: BossCandidate[];
}

/** What the user last asked of each running agent of a machine, the newest first. */
export const recentPromptsSchema = z
  .array(
    z.object({
      sessionId: z.string(),
      prompts: z
        .array(z.object({ text: z.string().max(LIMITS.bossPromptChars), at: z.string() }))
        .max(LIMITS.bossPrompts),
    }),
  )
  .max(LIMITS.sessions);
export type RecentPrompts = z.infer<typeof recentPromptsSchema>;
export type RecentPrompt = RecentPrompts[number]['prompts'][number];
