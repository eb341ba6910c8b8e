/** What a client token may do. Each scope includes the ones before it. */
export const SCOPES = ['read', 'operate', 'admin'] as const;

export type Scope = (typeof SCOPES)[number];

/** Who is calling: the name of their token, and its scope. */
export interface Caller {
  name: string;
  scope: Scope;
}

export function permits(held: Scope, needed: Scope): boolean {
  return SCOPES.indexOf(held) >= SCOPES.indexOf(needed);
}
