import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import { findFileHolder } from '#shared/exec/open-files.ts';
import { readTextIfPresent } from '#shared/home/files.ts';
import type { ModelSettings, TranscriptPlace } from '../engine.ts';

function codexHome(env: NodeJS.ProcessEnv): string {
  return env.CODEX_HOME || join(env.HOME ?? homedir(), '.codex');
}

export function locateTranscript(conversationId: string, env: NodeJS.ProcessEnv): string | null {
  const sessions = join(codexHome(env), 'sessions');
  if (!existsSync(sessions)) return null;
  const files = readdirSync(sessions, { recursive: true, encoding: 'utf8' });
  const file = files.find((name) => name.endsWith(`-${conversationId}.jsonl`));
  return file ? join(sessions, file) : null;
}

/** Under the day that its name holds. */
export function transcriptPath({ fileName, env }: TranscriptPlace): string {
  return join(codexHome(env), 'sessions', ...(/(\d{4})-(\d\d)-(\d\d)/.exec(fileName)?.slice(1) ?? []), fileName);
}

const configSchema = z.object({ model: z.string().optional(), model_reasoning_effort: z.string().optional() });

export function readConfig({ env }: { env: NodeJS.ProcessEnv }): ModelSettings {
  const config = configSchema.parse(parseToml(readTextIfPresent(join(codexHome(env), 'config.toml')) ?? ''));
  return { model: config.model, effort: config.model_reasoning_effort };
}

/** Codex keeps a thread's rollout open while it has the thread, and newer versions a lock file too. */
export function holderOf(conversationId: string, env: NodeJS.ProcessEnv): Promise<number | null> {
  const lock = join(codexHome(env), 'thread-writer-locks', `${conversationId}.lock`);
  return findFileHolder('codex', [lock, locateTranscript(conversationId, env) ?? lock]);
}
