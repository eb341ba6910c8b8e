import type { OverdeckEvent } from '#clients/sdk/index.ts';
import type { GrantView } from '#shared/contract/authority.ts';
import type { RunView } from '#shared/contract/seats.ts';

/** Every prompt and every reply of the model holds one of these, and no two prompts hold the same. */
export const CUE = /\bjob\d+n\d+x\b/g;

export function cuesIn(text: string): string[] {
  return text.match(CUE) ?? [];
}

/** What `filesOf` gives for a folder. */
export type Files = Record<string, string>;

export interface SessionRecord {
  id: string;
  name: string;
  /** On its machine. A kill of tmux may end its agent and fail a prompt; one of the sessions service may cut a paste short. */
  kills: { tmux: number; service: number };
  /** How often it was gone with no restore to come. */
  resumes: number;
  /** The prompts that Overdeck accepted, in order. */
  sent: { cue: string; promptId: string }[];
  /** The cues in the engine's own transcript, in order. */
  transcript: { prompts: string[]; replies: string[] };
  /** The ids of its events, from the store on its own machine. */
  history: string[];
}

export interface GrantSighting {
  /** Asked first, so a run that is settled here was settled before the grants were listed. */
  runs: Pick<RunView, 'id' | 'settled'>[];
  live: Pick<GrantView, 'fingerprint' | 'holder'>[];
}

export interface MemorySample {
  /** A machine and a role. */
  part: string;
  pid: number;
  /** How far through the faults it was taken, from 0 to 1. */
  progress: number;
  megabytes: number;
}

/** All that a soak saw. The checks read nothing else. */
export interface SoakRecord {
  /** The hub's stream, read at the end. */
  stream: OverdeckEvent[];
  /** The ids that a tRPC subscription and a plain NATS subscriber heard while it went on. */
  heard: { trpc: string[]; nats: string[] };
  /** By machine id, the ids in each host's own stream. */
  hostStreams: Record<string, string[]>;
  sessions: SessionRecord[];
  /** For each cue, the most times that the user had said it in any one request to the model. */
  shownToModel: Record<string, number>;
  /** Those whose command succeeded. `restored` is the files that came back, or why none did. */
  snapshots: { id: string; expected: Files; restored: Files | string }[];
  /** For each snapshot that an event announced, why git cannot read all of it in the hub's vault, or null. */
  announced: Record<string, string | null>;
  /** One after each seat. The last is from the end, after a sweep. */
  grants: GrantSighting[];
  /** Those that were still live when every run had ended, before anyone asked for a sweep. */
  grantsAtRest: GrantSighting['live'];
  /** Copies of a part of Overdeck beyond the first once the faults were over, and all that still ran after `down`. */
  strays: string[];
  memory: MemorySample[];
}
