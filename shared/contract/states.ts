export const SESSION_STATES = ['starting', 'working', 'waiting', 'limited', 'idle', 'stopped', 'gone'] as const;

export type SessionState = (typeof SESSION_STATES)[number];
