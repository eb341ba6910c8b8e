import { z } from 'zod';
import { hasErrno, messageOf } from '#shared/contract/errors.ts';
import type { Credential } from './accounts.ts';

export const OAUTH_TIMEOUT_MS = 20_000;

/** What the tokens are asked for, wherever requests are then sent. */
export const RESOURCE = 'https://api.openai.com/v1';

const LEAD_MS = 5 * 60_000;

/** With these, no connection was made. */
const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

const token = z.string().regex(/^[!-~]+$/);

const tokensSchema = z.object({
  access_token: token,
  refresh_token: token.nullish(),
  id_token: z.string().nullish(),
  scope: z.string().nullish(),
  expires_in: z.coerce.number().positive().catch(3600),
});
export type Tokens = z.infer<typeof tokensSchema>;

const code = z.string().regex(/^[\w.-]{1,64}$/);
const errorSchema = z.object({ error: z.union([code, z.object({ code }).transform((error) => error.code)]) });

/** `untouched` left the code or token that was sent as good as before. After `unclear`, nobody here can know. */
export type TokenAnswer = { tokens: Tokens } | { failure: 'refused' | 'untouched' | 'unclear'; reason: string };

export function postForm(url: string, form: Record<string, string>): Promise<Response> {
  const signal = AbortSignal.timeout(OAUTH_TIMEOUT_MS);
  return fetch(url, { method: 'POST', body: new URLSearchParams(form), redirect: 'error', signal });
}

/** Asks once. No reason quotes the reply, which may hold a token. */
export async function askForTokens(endpoint: string, form: Record<string, string>): Promise<TokenAnswer> {
  let response: Response;
  try {
    response = await postForm(endpoint, { ...form, resource: RESOURCE });
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    const wasSent = !NEVER_SENT.some((errno) => hasErrno(cause, errno)) && !isFailureToConnect(cause);
    return { failure: wasSent ? 'unclear' : 'untouched', reason: messageOf(cause) };
  }
  const { status } = response;
  const body: unknown = await response.json().catch(() => null);
  const tokens = response.ok && tokensSchema.safeParse(body).data;
  if (tokens) return { tokens };
  const named = errorSchema.safeParse(body).data?.error;
  const reason = named ?? (response.ok ? 'its reply could not be read' : `status ${status}`);
  if (status === 400 || status === 401) return { failure: 'refused', reason };
  return { failure: status > 401 && status < 500 && status !== 408 ? 'untouched' : 'unclear', reason };
}

function isFailureToConnect(cause: unknown): boolean {
  // An AggregateError is the failure of each of a name's addresses.
  return cause instanceof AggregateError || (cause as NodeJS.ErrnoException).syscall === 'connect';
}

export function toCredential({ access_token, expires_in }: Tokens, refreshToken: string): Credential {
  const lifeMs = expires_in * 1000;
  const expiresAtMs = Date.now() + lifeMs;
  const dueAtMs = expiresAtMs - Math.min(LEAD_MS, lifeMs / 2);
  return { token: access_token, refresh: { token: refreshToken, dueAtMs, expiresAtMs } };
}
