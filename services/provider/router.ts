import { z } from 'zod';
import { procedure, router } from '#shared/bus/procedures.ts';
import { OverdeckError } from '#shared/contract/errors.ts';
import { nameSchema } from '#shared/contract/names.ts';
import type { ProviderView } from '#shared/contract/providers.ts';
import type { Providers } from './hub/providers.ts';

const addSchema = z.object({
  name: nameSchema,
  url: z.string().max(2000),
  key: z.string(),
});
export type AddRequest = z.infer<typeof addSchema>;

export type ProvidersRouter = ReturnType<typeof createProvidersRouter>;

export function createProvidersRouter({
  load,
  ifLoaded,
}: {
  load(): Promise<Providers>;
  ifLoaded(): Promise<Providers> | undefined;
}) {
  const admin = procedure('admin');

  return router({
    list: procedure('read').query(async (): Promise<ProviderView[]> => (await ifLoaded())?.list() ?? []),

    add: admin.input(addSchema).mutation(async ({ input, signal }) => (await load()).add(input, signal)),

    remove: admin.input(z.object({ name: z.string() })).mutation(async ({ input: { name } }) => {
      const removed = await (await ifLoaded())?.remove(name);
      if (removed) return removed;
      throw new OverdeckError('NOT_FOUND', `there is no provider "${name}". See \`odctl provider ls\`.`);
    }),
  });
}
