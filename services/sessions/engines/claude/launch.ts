import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { readTextIfPresent } from '#shared/home/files.ts';
import { option, refuseConversationArguments } from '../arguments.ts';
import type { LaunchPlan, LaunchRequest } from '../engine.ts';

const SETTINGS_FILE = 'settings.json';

const settingsSchema = z.looseObject({ hooks: z.record(z.string(), z.array(z.unknown())).default({}) });
type Settings = z.infer<typeof settingsSchema>;

export function launch({ cwd, resume, model, effort, args, hooks, folder }: LaunchRequest): LaunchPlan {
  refuseConversationArguments(args, ['--resume', '-r', '--continue', '-c', '--session-id', '--fork-session']);
  const { settings, otherArgs } = takeSettings(args, cwd);
  const { report, pause } = hooks;
  const commands = {
    SessionStart: report,
    UserPromptSubmit: report,
    PreToolUse: pause,
    PermissionRequest: report,
    Stop: report,
  };
  for (const [event, command] of Object.entries(commands)) {
    settings.hooks[event] = [...(settings.hooks[event] ?? []), { hooks: [{ type: 'command', command }] }];
  }
  const conversationId = resume ?? randomUUID();
  return {
    conversationId,
    files: { [SETTINGS_FILE]: JSON.stringify(settings) },
    args: [
      ...option(resume ? '--resume' : '--session-id', conversationId),
      ...option('--settings', join(folder, SETTINGS_FILE)),
      ...option('--model', model),
      ...option('--effort', effort),
      ...otherArgs,
    ],
  };
}

/** Claude takes one `--settings`, so the user's own is read here and our hooks are added to a copy. */
function takeSettings(args: string[], cwd: string): { settings: Settings; otherArgs: string[] } {
  const words = args.flatMap((arg) =>
    arg.startsWith('--settings=') ? ['--settings', arg.slice('--settings='.length)] : arg,
  );
  const at = words.indexOf('--settings');
  if (at === -1) return { settings: { hooks: {} }, otherArgs: args };
  const value = words[at + 1] ?? '';
  try {
    const text = value.trimStart().startsWith('{') ? value : readTextIfPresent(resolve(cwd, value));
    if (text === null) throw new Error(`there is no file ${resolve(cwd, value)}`);
    return { settings: settingsSchema.parse(JSON.parse(text)), otherArgs: words.toSpliced(at, 2) };
  } catch (error) {
    throw new OverdeckError('INVALID', `cannot use the value of --settings: ${messageOf(error)}`);
  }
}
