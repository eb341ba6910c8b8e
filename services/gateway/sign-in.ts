import { randomBytes } from 'node:crypto';
import type { Caller, Scope } from '#shared/contract/access.ts';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { Tokens } from './tokens.ts';

const LINK_LIFE_MS = 5 * 60_000;
const MAX_OPEN_LINKS = 64;

interface Grant {
  name?: string;
  scope: Scope;
}

/** Single-use codes that a browser trades for a token of its own. They live in memory, so a restart voids them. */
export class SignIn {
  readonly #open = new Map<string, Grant & { expiresAtMs: number }>();

  constructor(
    private readonly tokens: Tokens,
    private readonly nowMs: () => number = Date.now,
  ) {}

  /** The code is in the fragment, which no proxy logs and no link preview spends. */
  createLink(grant: Grant): { path: string; expiresAt: string } {
    if (grant.name) this.tokens.requireFree(grant.name);
    if (this.#open.size >= MAX_OPEN_LINKS) this.#open.delete(this.#open.keys().next().value ?? '');
    const code = randomBytes(18).toString('base64url');
    const expiresAtMs = this.nowMs() + LINK_LIFE_MS;
    this.#open.set(code, { ...grant, expiresAtMs });
    return { path: `/#/sign-in/${code}`, expiresAt: new Date(expiresAtMs).toISOString() };
  }

  /** A browser that already holds what the code grants keeps its token, so that each `odctl open` does not add one. */
  redeem(code: string, heldToken?: string): string {
    const grant = this.#open.get(code);
    this.#open.delete(code);
    if (!grant || grant.expiresAtMs < this.nowMs())
      throw new OverdeckError(
        'UNAUTHORIZED',
        'that link was already used, or has expired. `odctl open` makes a new one.',
      );
    const held: Caller | undefined = heldToken ? this.tokens.identify(heldToken) : undefined;
    if (heldToken && held?.scope === grant.scope && grant.name === undefined) return heldToken;
    return this.tokens.create({ name: grant.name ?? `browser-${randomBytes(3).toString('hex')}`, scope: grant.scope });
  }
}
