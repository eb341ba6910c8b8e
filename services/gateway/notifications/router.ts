import { z } from 'zod';
import { procedure } from '#shared/bus/procedures.ts';
import { RECEIPTS } from '#shared/contract/notifications.ts';
import type { NoticeChannel } from './channels.ts';
import type { Notifier } from './notifier.ts';
import type { Pages } from './pages.ts';
import type { NotificationRecord } from './record.ts';

const presenceSchema = z.object({ inUse: z.boolean(), viewing: z.array(z.string()).max(64), mayNotify: z.boolean() });

// A page that takes a notice keeps it from the other channels, which is more than reading.
const operate = procedure('operate');

export interface Notifications {
  notifier: Notifier;
  record: NotificationRecord;
  pages: Pages;
  channels: NoticeChannel[];
}

export function createNotificationsRouter({ notifier, record, pages, channels }: Notifications) {
  return {
    list: procedure('read')
      .input(z.object({ limit: z.number().int().min(1).max(1000).default(100) }).prefault({}))
      .query(({ input }) => ({
        channels: channels.map(({ name, on }) => ({ name, on })),
        notifications: record.newest(input.limit),
      })),
    test: operate.mutation(() => notifier.test()),
    /** A page subscribes again whenever its presence changes. */
    subscribe: operate.input(presenceSchema).subscription(({ input, signal }) => pages.follow(input, signal)),
    confirm: operate.input(z.object({ id: z.string(), receipt: z.enum(RECEIPTS) })).mutation(({ input }) => {
      pages.confirm(input.id, input.receipt);
      return input;
    }),
  };
}
