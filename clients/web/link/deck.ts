import { create } from 'zustand';
import { useShallow } from 'zustand/react/shallow';
import { type Caller, permits } from '#shared/contract/access.ts';
import type { Attention, MachineRow, OverviewRow, OverviewUpdate } from '#shared/contract/overview.ts';
import { client, keepSubscribed } from './client.ts';

export type InboxRow = OverviewRow & { attention: Attention };

interface Deck {
  link: 'connecting' | 'live' | 'lost';
  /** Null until the first update. */
  caller: Caller | null;
  sessions: ReadonlyMap<string, OverviewRow>;
  inbox: string[];
  machines: MachineRow[];
  /** The hub's clock less ours. */
  clockOffsetMs: number;
}

/** The gateway's overview, as it last told it. A row keeps its identity until it changes. */
export const useDeck = create<Deck>(() => ({
  link: 'connecting',
  caller: null,
  sessions: new Map(),
  inbox: [],
  machines: [],
  clockOffsetMs: 0,
}));

export function followDeck(): void {
  const lose = (): void => {
    useDeck.setState({ link: 'lost' });
    // A browser does not say why a socket was refused. A plain call finds out if it was the token.
    client.events.head.query().catch(() => {});
  };
  keepSubscribed((retry) =>
    client.overview.subscribe.subscribe(undefined, {
      onData: (update) => apply(update as OverviewUpdate),
      onConnectionStateChange: ({ state, error }) =>
        state !== 'pending' && (error || useDeck.getState().link === 'live') && lose(),
      onError() {
        lose();
        retry();
      },
    }),
  );
}

function apply({ first, changed, removed, inbox, machines }: OverviewUpdate): void {
  const sessions = new Map(first ? [] : useDeck.getState().sessions);
  for (const row of changed) sessions.set(row.id, row);
  for (const id of removed) sessions.delete(id);
  const opening = first && { caller: first.caller, clockOffsetMs: Date.parse(first.hubTime) - Date.now() };
  useDeck.setState({ link: 'live', sessions, inbox, machines, ...opening });
}

export function inboxRows({ inbox, sessions }: Deck): InboxRow[] {
  return inbox.map((id) => sessions.get(id)).filter((row): row is InboxRow => Boolean(row?.attention));
}

export function useInbox(): InboxRow[] {
  return useDeck(useShallow(inboxRows));
}

export function useSession(id: string): OverviewRow | undefined {
  return useDeck(({ sessions }) => sessions.get(id));
}

export function mayOperate({ caller }: Deck): boolean {
  return caller !== null && permits(caller.scope, 'operate');
}

/** How a call names a session. */
export function target({ machine, id }: OverviewRow): { session: string } {
  return { session: `${machine}/${id}` };
}

export function isRunning({ state }: OverviewRow): boolean {
  return state !== 'stopped' && state !== 'gone';
}
