import type { inferRouterOutputs } from '@trpc/server';
import type { SessionsRouter } from '#services/sessions/router.ts';
import type { Caller } from '#shared/contract/access.ts';
import { messageOf } from '#shared/contract/errors.ts';
import type { SessionRow } from '#shared/contract/overview.ts';
import type { SessionView } from '#shared/contract/session.ts';
import { toCursor } from './cursor.ts';
import type { EventFeed } from './event-feed.ts';
import type { Machines } from './machines.ts';

const LIST_TIMEOUT_MS = 3000;

type MachineList = inferRouterOutputs<SessionsRouter>['list'];

export interface Listing {
  /** The last event that the rows reflect. Subscribe from here to miss nothing. */
  cursor: string;
  sessions: SessionRow[];
  unreachable: { machine: string; reason: string }[];
}

/** Asks every machine for its sessions at once, and makes do with the last answer of any that is late. */
export class SessionList {
  readonly #lastKnown = new Map<string, SessionView[]>();

  constructor(
    private readonly machines: Machines,
    private readonly feed: EventFeed,
  ) {}

  async read(caller: Caller): Promise<Listing> {
    // Taken first: whatever the stream holds by now was stored before the rows below are read.
    const position = await this.feed.head();
    const unreachable: Listing['unreachable'] = [];
    const rows = await Promise.all(
      this.machines.all.map(async (machine) => {
        let stale = false;
        try {
          const list = (await this.machines
            .client(machine, 'sessions', caller, LIST_TIMEOUT_MS)
            .query('list')) as MachineList;
          this.#lastKnown.set(machine.id, list.sessions);
          if (machine === this.machines.all[0]) position.seq = Math.max(position.seq, list.streamSeq);
        } catch (error) {
          stale = true;
          unreachable.push({ machine: machine.id, reason: messageOf(error) });
        }
        return (this.#lastKnown.get(machine.id) ?? []).map((session) => ({ ...session, stale }));
      }),
    );
    return { cursor: toCursor(position), sessions: rows.flat(), unreachable };
  }
}
