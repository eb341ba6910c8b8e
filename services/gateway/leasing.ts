import { z } from 'zod';
import type { Caller } from '#shared/contract/access.ts';
import type { Lease } from '#shared/contract/authority.ts';
import type { SessionView } from '#shared/contract/session.ts';
import type { Machine } from '#shared/home/config.ts';
import type { Machines } from './machines.ts';

const TIMEOUT_MS = 15_000;

const startSchema = z.object({ engine: z.string(), route: z.unknown().optional() });

export interface Forwarded {
  path: string;
  input: unknown;
  machine: Machine;
  caller: Caller;
  send(input: unknown): Promise<unknown>;
}

/**
 * Starts or resumes a session, with a new lease if it has a route. The gateway fetches the lease, because a joined machine
 * cannot call the hub's authority.
 */
export async function withLease(
  machines: Machines,
  { path, input, machine, caller, send }: Forwarded,
): Promise<unknown> {
  if (machines.isProvider(machine)) return send(input);
  const call = (on: Machine, service: string, type: 'query' | 'mutation', path: string, input: unknown) =>
    machines.call(on, { service, caller, timeoutMs: TIMEOUT_MS, type, path, input });
  const session = path === 'resume' ? ((await call(machine, 'sessions', 'query', 'show', input)) as SessionView) : null;
  const { engine, route } = session ?? startSchema.safeParse(input).data ?? {};
  if (route === undefined || route === null) return send(input);

  const issuer = (path: string, input: object) => call(machines.hub, 'issuer', 'mutation', path, input);
  const lease = (await issuer('lease', { route, engine, machine: machine.id })) as Lease;
  const release = (): Promise<unknown> => issuer('release', { key: lease.key }).catch(() => {});
  const view = (await send({ ...(input as object), lease }).catch(async (error: unknown) => {
    await release();
    throw error;
  })) as SessionView;
  // It was running already.
  if (view.grant !== lease.grant) await release();
  return view;
}
