import { isAbsolute, normalize } from 'node:path';
import { z } from 'zod';
import { command, procedure, router } from '#shared/bus/procedures.ts';
import type { PortView } from '#shared/contract/devices.ts';
import type { Outbox } from '#shared/store/outbox.ts';
import type { Ports } from './ports.ts';

export type DevicesRouter = ReturnType<typeof createDevicesRouter>;

const port = z.object({
  path: z
    .string()
    .max(1024)
    .refine(
      (path) => isAbsolute(path) && !/\p{Cc}/u.test(path),
      'give the whole path of the port, such as /dev/ttyACM0',
    )
    .transform((path) => normalize(path)),
});

/** Attaching lets whatever is on a port answer and prompt agents, so all but the list is for an admin. */
export function createDevicesRouter(ports: Ports, outbox: Outbox) {
  const admin = command('admin', outbox);
  return router({
    list: procedure('read').query((): PortView[] => ports.list()),

    /** A `temporary` port is forgotten once its folder is gone. */
    attach: admin
      .input(port.extend({ temporary: z.boolean().default(false) }))
      .mutation(({ input }): Promise<PortView> => ports.attach(input)),

    detach: admin.input(port).mutation(({ input }) => ports.detach(input.path).then(() => input)),

    /** Closes a port for another program's sake, until `reclaim` or for a quarter of an hour. */
    lend: admin.input(port).mutation(({ input }) => ports.lend(input.path).then(() => input)),

    reclaim: admin.input(port).mutation(({ input }) => ports.reclaim(input.path).then(() => input)),

    /** Offers the newest firmware now, even one that has failed before. `version` is null if there is none to offer. */
    update: admin
      .input(z.object({ device: z.string().optional() }).prefault({}))
      .mutation(async ({ input }): Promise<{ device: string; version: string | null }> => {
        const { id, updater } = ports.device(input.device);
        return { device: id, version: await updater.check(true) };
      }),
  });
}
