import type { SessionState } from '../contract/states.ts';
import type { Activity } from './ledger.ts';

export interface Evidence {
  lifecycle: 'running' | 'stopped' | 'gone' | 'restoring';
  /** The engine has shown its input box. */
  ready: boolean;
  activity: Pick<Activity, 'turn' | 'questions' | 'tasks' | 'limit'>;
  /** A prompt is on its way in, or the screen shows work that has no turn. */
  busy: boolean;
}

/** The only place where a session's state is decided. Earlier rules outrank later ones. */
export function deriveState({ lifecycle, ready, activity, busy }: Evidence, now: string): SessionState {
  if (lifecycle === 'stopped') return 'stopped';
  if (lifecycle !== 'running') return 'gone';
  if (activity.questions.length > 0) return 'waiting';
  if (!ready) return 'starting';
  const isLimited = activity.limit && (activity.limit.resetsAt === null || now < activity.limit.resetsAt);
  // A turn has a limit only while its engine waits that out.
  if (activity.turn) return isLimited ? 'limited' : 'working';
  if (busy) return 'working';
  if (isLimited) return 'limited';
  return activity.tasks.length > 0 ? 'working' : 'idle';
}
