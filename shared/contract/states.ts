export const SESSION_STATES = ['starting', 'working', 'waiting', 'limited', 'idle', 'stopped', 'gone'] as const;

export type SessionState = (typeof SESSION_STATES)[number];

/** The reasons for which a session can want the user, the most pressing first. */
export const NEEDS = ['question', 'failure', 'finished'] as const;

export type Need = (typeof NEEDS)[number];
