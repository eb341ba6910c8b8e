import { and, eq } from 'drizzle-orm';
import type { Attention, SessionRow } from '#shared/contract/overview.ts';
import { NEEDS } from '#shared/contract/states.ts';
import type { Store } from '#shared/store/open.ts';
import { shift } from '#shared/time/clock.ts';
import { seen } from './schema.ts';
import type { Rows } from './session-list.ts';

export type InboxItem = SessionRow & Attention;

/** Times are the machine's own, so that a mark holds when either clock is set. */
function marksOf({ lastTurn, undeliveredPrompt, doubt, stateSince, clockOffsetMs }: SessionRow) {
  return {
    turn: `turn:${lastTurn?.turnId}`,
    prompt: `prompt:${shift(undeliveredPrompt?.at ?? '', -clockOffsetMs)}`,
    doubt: `doubt:${shift(doubt?.at ?? '', -clockOffsetMs)}`,
    gone: `gone:${shift(stateSince, -clockOffsetMs)}`,
  };
}

/** Every reason for which a session wants the user, the most pressing first. */
function attentionFor(session: SessionRow): Attention[] {
  const { question, state, lastTurn, undeliveredPrompt, doubt } = session;
  const marks = marksOf(session);
  const reasons: Attention[] = [];
  if (question && state === 'waiting') {
    const summary = question.questions.map(({ text }) => text).join('\n');
    reasons.push({ need: 'question', since: question.askedAt, summary, mark: `question:${question.questionId}` });
  }
  if (state === 'gone' && !session.restoring) {
    reasons.push({
      need: 'failure',
      since: session.stateSince,
      summary: session.reason ?? '',
      mark: marks.gone,
    });
  }
  if (doubt) {
    const summary = `Overdeck cannot be sure of its state: ${doubt.reason}. See \`odctl session explain ${session.name}\`.`;
    reasons.push({ need: 'failure', since: doubt.at, summary, mark: marks.doubt });
  }
  if (undeliveredPrompt && state !== 'stopped') {
    const { at, reason } = undeliveredPrompt;
    reasons.push({
      need: 'failure',
      since: at,
      summary: `a prompt has not arrived: ${reason}`,
      mark: marks.prompt,
    });
  }
  // A finish waits for the sub-agents that still run. A failure does not.
  const failedMeanwhile = lastTurn?.outcome === 'failed' && session.turnId === null && session.backgroundTasks > 0;
  if (lastTurn && lastTurn.outcome !== 'interrupted' && (state === 'idle' || state === 'limited' || failedMeanwhile)) {
    const need = lastTurn.outcome === 'failed' ? 'failure' : 'finished';
    reasons.push({ need, since: lastTurn.endedAt, summary: lastTurn.recap, mark: marks.turn });
  }
  return reasons;
}

/** Who needs the user. The one definition, for every client. */
export class Inbox {
  constructor(private readonly store: Store) {}

  /** Each session's most pressing reason. Questions, then failures, then finishes, each with the longest wait first. */
  items(rows: Rows): InboxItem[] {
    return inOrder(this.#unseen(rows).flatMap((items) => items.slice(0, 1)));
  }

  /** Also the reasons behind those, so that a lasting doubt hides no later finish. A session that is gone has only the one. */
  toAnnounce(rows: Rows): InboxItem[] {
    return inOrder(this.#unseen(rows).flatMap((items) => (items[0]?.state === 'gone' ? items.slice(0, 1) : items)));
  }

  /** Marks what these sessions show now as seen, or only `mark` if given. A question stays until it is answered. */
  markSeen(sessions: SessionRow[], mark?: string): number {
    const { db } = this.store;
    let marked = 0;
    this.store.transaction(() => {
      for (const session of sessions) {
        for (const attention of attentionFor(session)) {
          if (attention.need === 'question' || (mark !== undefined && attention.mark !== mark)) continue;
          marked += db
            .insert(seen)
            .values({ sessionId: session.id, mark: attention.mark })
            .onConflictDoNothing()
            .run().changes;
        }
      }
    });
    return marked;
  }

  /** Drops the marks that can never apply again. It needs a listing in which every machine answered. */
  prune({ sessions, unreachable }: Rows): void {
    if (unreachable.length > 0) return;
    const { db } = this.store;
    const current = new Map(sessions.map((session) => [session.id, Object.values(marksOf(session))]));
    for (const { sessionId, mark } of db.select().from(seen).all()) {
      if (current.get(sessionId)?.includes(mark)) continue;
      db.delete(seen)
        .where(and(eq(seen.sessionId, sessionId), eq(seen.mark, mark)))
        .run();
    }
  }

  #unseen({ sessions }: Rows): InboxItem[][] {
    const rows = this.store.db.select().from(seen).all();
    const marks = new Set(rows.map(({ sessionId, mark }) => `${sessionId} ${mark}`));
    return sessions.map((session) =>
      attentionFor(session)
        .filter(({ mark }) => !marks.has(`${session.id} ${mark}`))
        .map((attention) => ({ ...session, ...attention })),
    );
  }
}

function inOrder(items: InboxItem[]): InboxItem[] {
  return items.sort((a, b) => NEEDS.indexOf(a.need) - NEEDS.indexOf(b.need) || a.since.localeCompare(b.since));
}
