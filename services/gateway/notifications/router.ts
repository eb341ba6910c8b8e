import { z } from 'zod';
import { procedure } from '#shared/bus/procedures.ts';
import { RECEIPTS } from '#shared/contract/notifications.ts';
import type { Notifier } from './notifier.ts';

const presenceSchema = z.object({ inUse: z.boolean(), viewing: z.array(z.string()).max(64), mayNotify: z.boolean() });

// A page that takes a notice keeps it from the other channels, which is more than reading.
const operate = procedure('operate');

export function createNotificationsRouter(notifier: Notifier) {
  return {
    list: procedure('read')
      .input(z.object({ limit: z.number().int().min(1).max(1000).default(100) }).prefault({}))
      .query(({ input }) => ({
        channels: notifier.parts.channels.map(({ name, on }) => ({ name, on })),
        notifications: notifier.parts.record.newest(input.limit),
      })),
    test: operate.mutation(() => notifier.test()),
    /** A page subscribes again whenever its presence changes. */
    subscribe: operate
      .input(presenceSchema)
      .subscription(({ input, signal }) => notifier.parts.pages.follow(input, signal)),
    confirm: operate.input(z.object({ id: z.string(), receipt: z.enum(RECEIPTS) })).mutation(({ input }) => {
      notifier.parts.pages.confirm(input.id, input.receipt);
      return input;
    }),
  };
}
