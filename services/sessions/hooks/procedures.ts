import { z } from 'zod';
import { procedure } from '#shared/bus/procedures.ts';
import { OverdeckError } from '#shared/contract/errors.ts';
import { HOOK_ACTIONS } from '#shared/contract/hooks.ts';
import { engineNamed } from '../engines/index.ts';
import { envSchema } from '../launcher.ts';
import type { HookInstaller } from './user-files/installer.ts';

const target = z.object({ engine: z.string(), machine: z.string().optional(), env: envSchema });
const change = target.extend({ action: z.enum(HOOK_ACTIONS) });

/** The procedures that edit an engine's own settings, for engines that take hooks from nowhere else. */
export function hookProcedures(receiptsPath: string) {
  const admin = procedure('admin');

  async function installerFor({ engine, env }: z.infer<typeof target>): Promise<HookInstaller> {
    const { name, userHook } = engineNamed(engine);
    if (!userHook) throw new OverdeckError('INVALID', `${name} needs no hook in your files.`);
    // Its parsers would otherwise stay in the memory of every daemon.
    const { HookInstaller } = await import('./user-files/installer.ts');
    const files = userHook.files({ ...process.env, ...env });
    return new HookInstaller({ files, mark: userHook.variable, receiptsPath });
  }

  return {
    hookStatus: admin.input(target).query(async ({ input }) => (await installerFor(input)).status()),

    planHook: admin.input(change).query(async ({ input }) => (await installerFor(input)).plan(input.action)),

    applyHook: admin
      .input(change.extend({ consent: z.string() }))
      .mutation(async ({ input }) => (await installerFor(input)).apply(input.action, input.consent)),
  };
}
