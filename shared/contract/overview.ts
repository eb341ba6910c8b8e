import type { Caller } from './access.ts';
import type { SessionView } from './session.ts';
import type { Need } from './states.ts';

export type SessionRow = SessionView & {
  /** The row is the last one known from a machine that did not answer. */
  stale: boolean;
  /** What was added to the machine's own times to give these, which are by the hub's clock. */
  clockOffsetMs: number;
};

export interface Attention {
  need: Need;
  since: string;
  /** The question, the error or the recap. */
  summary: string;
  /** Names this very occurrence, so that marking it seen cannot hide a newer one. */
  mark: string;
}

export type OverviewRow = SessionRow & { attention: Attention | null };

export interface MachineRow {
  id: string;
  name: string;
  /** Absent for a computer. */
  kind?: 'provider';
  /** Why it did not answer. */
  problem: string | null;
}

/** What has changed since a subscriber's last update. */
export interface OverviewUpdate {
  /** On the first update of each connection, which replaces all that came before. */
  first?: { caller: Caller; hubTime: string };
  changed: OverviewRow[];
  removed: string[];
  /** The ids of the sessions that need the user, in the inbox's order. */
  inbox: string[];
  machines: MachineRow[];
  /** The ids of the sessions on the board's Terminals page, in its order. Each has a row. */
  panes: string[];
}
