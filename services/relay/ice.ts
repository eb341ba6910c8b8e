import { createHmac } from 'node:crypto';
import type { Home } from '#shared/home/paths.ts';
import type { IceServer } from '#shared/relay/wire.ts';
import { type RelayConfig, readSecret } from './config.ts';

const CREDENTIAL_LIFE_SECONDS = 3600;

export type IceServersFor = (machine: string) => IceServer[];

/** TURN credentials have the form that coturn checks under `use-auth-secret` (draft-uberti-behave-turn-rest-00). */
export function iceServersOf(home: Home, { stun, turn }: RelayConfig): IceServersFor {
  const stunServers = stun.length > 0 ? [{ urls: stun }] : [];
  if (!turn) return () => stunServers;
  const secret = readSecret(home, turn.secretFile);
  return (machine) => {
    const username = `${Math.floor(Date.now() / 1000) + CREDENTIAL_LIFE_SECONDS}:${machine}`;
    const credential = createHmac('sha1', secret).update(username).digest('base64');
    return [...stunServers, { urls: turn.urls, username, credential }];
  };
}
