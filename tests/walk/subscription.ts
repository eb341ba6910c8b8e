import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Deck } from '../rig/deck.ts';

export const CREDENTIALS = '.claude/.credentials.json';

/** Gives Claude a made-up subscription, with which it lists more commands. Returns the arguments that make it use that. */
export function subscribe({ folder }: Deck): string[] {
  const tokens = { accessToken: 'scripted', refreshToken: 'scripted', expiresAt: Date.now() + 86_400_000 };
  const claudeAiOauth = { ...tokens, scopes: ['user:inference', 'user:profile'], subscriptionType: 'pro' };
  mkdirSync(join(folder, '.claude'), { recursive: true });
  writeFileSync(join(folder, CREDENTIALS), JSON.stringify({ claudeAiOauth }));
  return ['--settings', JSON.stringify({ env: { ANTHROPIC_AUTH_TOKEN: '' } })];
}
