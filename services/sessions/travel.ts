import { copyFileSync, createReadStream, existsSync, mkdirSync, renameSync, truncateSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { OverdeckEvent } from '#shared/contract/events.ts';
import type { Traveller, Whereabouts } from '#shared/contract/traveller.ts';
import type { Engine, TranscriptFormat } from './engines/engine.ts';
import type { Session } from './session.ts';
import type { SessionRecord } from './store/schema.ts';
import { readTranscriptFile } from './transcript/read-file.ts';

/** How much of a moved session's timeline is rebuilt from its transcript. */
const REBUILT_EVENTS = 5000;

/** One that is about to be restored counts too. */
export function isRunning({ lifecycle }: SessionRecord): boolean {
  return lifecycle === 'running' || lifecycle === 'restoring';
}

export function whereaboutsOf({ record }: Session): Whereabouts {
  const { id, name, engine, createdAt, epoch, launch, binding, activity, cwd } = record;
  const { model, effort, args, env, lease } = launch;
  const conversation =
    binding?.begun && binding.path ? { id: binding.conversationId, fileName: basename(binding.path) } : null;
  const { turnCount, usage, usageByModel } = activity;
  const traveller: Traveller = {
    id,
    name,
    engine,
    createdAt,
    epoch,
    model,
    effort,
    args,
    route: lease?.route,
    envNames: Object.keys(env),
    conversation,
    turnCount,
    usage,
    usageByModel,
  };
  return {
    traveller,
    cwd,
    transcript: binding?.path ?? null,
    isRunning: isRunning(record),
  };
}

/** Throws if the engine has no way to take in a conversation from another machine. */
export function requireMovable({ name, transcript }: Engine, { conversation }: Traveller): void {
  if (!conversation || !transcript || transcript.pathFor || transcript.importFrom) return;
  throw new OverdeckError(
    'INVALID',
    `${name} has no way to take in a conversation from another machine. Restore the files with \`odctl wip restore\`, and start a new session.`,
  );
}

/** Puts a transcript where its engine looks for it. A file that an earlier stay left here is set aside, and never deleted. */
export async function installTranscript(
  format: TranscriptFormat,
  { id, fileName }: NonNullable<Traveller['conversation']>,
  { from, cwd, env }: { from: string; cwd: string; env: NodeJS.ProcessEnv },
): Promise<void> {
  // The copy may have been made in the middle of a line.
  truncateSync(from, await wholeLinesBytes(from));
  const place = { conversationId: id, fileName, cwd, env };
  const path = format.pathFor?.(place);
  if (path === undefined) return format.importFrom?.(from, place);
  for (const earlier of new Set([format.locate(id, env), path]))
    if (earlier && existsSync(earlier)) renameSync(earlier, `${earlier}.until-${Date.now()}`);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  copyFileSync(from, path);
  if (format.locate(id, env) !== path)
    throw new OverdeckError('FAILED', `${fileName} is not the transcript of conversation ${id}.`);
}

/** The events that the transcript gives, for a timeline that does not begin at the move. */
export async function pastEvents({ id, engine }: Traveller, path: string): Promise<OverdeckEvent[]> {
  let events: OverdeckEvent[] = [];
  for await (const batch of readTranscriptFile({ engine, path, session: id, onDamage: () => {} }))
    events = [...events, ...batch].slice(-REBUILT_EVENTS);
  return events;
}

async function wholeLinesBytes(path: string): Promise<number> {
  let [bytes, whole] = [0, 0];
  for await (const chunk of createReadStream(path)) {
    const at = chunk.lastIndexOf('\n');
    if (at !== -1) whole = bytes + at + 1;
    bytes += chunk.length;
  }
  return whole;
}
