import { isIP, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { isLoopback } from '#shared/contract/loopback.ts';
import type { Certificate } from '#shared/home/certificate.ts';
import type { Config } from '#shared/home/config.ts';

export interface Addresses {
  /** For this machine's own clients. Plain HTTP, with or without a certificate. */
  localUrl: string;
  /** For other devices, or null if none can reach the gateway. */
  publicUrl: string | null;
  /** The names, besides `localhost` and plain addresses, under which the gateway may be reached. */
  hostNames: string[];
}

export function addressesOf(
  { listen, port, allowedHosts, ...config }: Config,
  certificate: Certificate | null,
): Addresses {
  const urlOf = (scheme: string, host: string): string =>
    new URL(`${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`).origin;
  const isWildcard = listen === '0.0.0.0' || listen === '::';
  const names = certificate?.names ?? [];
  const outside = (isIP(listen) ? undefined : listen) ?? names[0] ?? (isWildcard ? firstOutsideAddress() : listen);
  const guessed = outside && !isLoopback(listen) ? urlOf(certificate ? 'https' : 'http', outside) : null;
  const given = config.publicUrl ? new URL(config.publicUrl) : null;
  return {
    localUrl: urlOf('http', isWildcard ? '127.0.0.1' : listen),
    publicUrl: given?.origin ?? guessed,
    hostNames: [listen, ...allowedHosts, ...names, ...(given ? [given.hostname] : [])],
  };
}

function firstOutsideAddress(): string | undefined {
  return Object.values(networkInterfaces())
    .flat()
    .find((candidate) => candidate?.family === 'IPv4' && !candidate.internal)?.address;
}
