import { z } from 'zod';
import { procedure } from '#shared/bus/procedures.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import { ID_PATTERN } from '#shared/contract/subjects.ts';
import type { Store } from '#shared/store/open.ts';
import { panes } from './schema.ts';

const orderSchema = z.object({
  sessionIds: z.array(z.string().regex(ID_PATTERN, 'is not a session id')).max(LIMITS.panes),
});

/** The order of the terminals on whichever board reported last. It may name sessions that have since been removed. */
export class Panes {
  constructor(private readonly store: Store) {}

  list(): string[] {
    const rows = this.store.db.select().from(panes).orderBy(panes.position).all();
    return rows.map(({ sessionId }) => sessionId);
  }

  /** An id that is given twice keeps its first place. */
  set(sessionIds: string[]): void {
    const { db } = this.store;
    const rows = [...new Set(sessionIds)].map((sessionId, position) => ({ position, sessionId }));
    this.store.transaction(() => {
      db.delete(panes).run();
      if (rows.length > 0) db.insert(panes).values(rows).run();
    });
  }
}

export function createPanesRouter(order: Panes, onChange: () => void) {
  return {
    list: procedure('read').query(() => ({ sessionIds: order.list() })),
    set: procedure('operate')
      .input(orderSchema)
      .mutation(({ input }) => {
        order.set(input.sessionIds);
        onChange();
        return { sessionIds: order.list() };
      }),
  };
}
