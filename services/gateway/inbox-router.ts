import { z } from 'zod';
import { procedure } from '#shared/bus/procedures.ts';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { Inbox } from './inbox.ts';
import type { SessionList } from './session-list.ts';

export function createInboxRouter(inbox: Inbox, sessionList: SessionList, onChange: () => void) {
  return {
    list: procedure('read').query(async ({ ctx }) => {
      const listing = await sessionList.read(ctx.caller);
      return { cursor: listing.cursor, items: inbox.items(listing), unreachable: listing.unreachable };
    }),
    /** Without `sessionId`, marks everything. */
    markSeen: procedure('operate')
      .input(z.object({ sessionId: z.string().optional(), mark: z.string().optional() }))
      .mutation(async ({ ctx, input: { sessionId, mark } }) => {
        const listing = await sessionList.rows(ctx.caller);
        const chosen = listing.sessions.filter(({ id }) => sessionId === undefined || id === sessionId);
        if (sessionId && chosen.length === 0)
          throw new OverdeckError('NOT_FOUND', `there is no session with the id ${sessionId}.`);
        inbox.prune(listing);
        const marked = inbox.markSeen(chosen, mark);
        onChange();
        return { marked };
      }),
  };
}
