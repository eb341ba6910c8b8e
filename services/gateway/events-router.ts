import { tracked } from '@trpc/server';
import { z } from 'zod';
import { procedure, toTRPCError } from '#shared/bus/procedures.ts';
import { toCursor } from './cursor.ts';
import type { EventFeed } from './event-feed.ts';

const eventQuery = z.object({
  since: z.string().min(1, 'is empty, and so is no cursor').optional(),
  match: z.string().max(200).optional(),
});

export function createEventsRouter(feed: EventFeed) {
  const read = procedure('read');
  return {
    head: read.query(async () => ({ cursor: toCursor(await feed.head()) })),
    list: read
      .input(
        eventQuery
          .extend({
            until: z.string().optional(),
            last: z.number().int().nonnegative().optional(),
            limit: z.number().int().min(1).max(1000).default(500),
          })
          .prefault({}),
      )
      .query(({ input }) => feed.list(input)),
    /** A tRPC client sends `lastEventId` by itself when it reconnects. */
    subscribe: read
      .input(eventQuery.extend({ lastEventId: z.string().nullish() }).prefault({}))
      .subscription(async function* ({ input, ctx, signal }) {
        const query = { since: input.lastEventId ?? input.since, match: input.match };
        try {
          for await (const event of feed.follow(query, { signal, isCongested: ctx.isCongested }))
            yield tracked(event.cursor, event);
        } catch (error) {
          throw toTRPCError(error);
        }
      }),
  };
}
