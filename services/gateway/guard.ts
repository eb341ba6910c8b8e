import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { Caller } from '#shared/contract/access.ts';
import { OverdeckError } from '#shared/contract/errors.ts';

export interface GuardOptions {
  /** The names, besides `localhost` and plain addresses, under which the gateway may be reached. */
  hostNames: string[];
  identify(token: string): Caller | undefined;
}

/**
 * Decides who a request comes from, or throws. The token is what authenticates. The Host check stops DNS
 * rebinding, and the Origin check stops a page of another site, but passing them proves nothing.
 */
export function admit(headers: IncomingHttpHeaders, { hostNames, identify }: GuardOptions): Caller {
  const host = URL.parse(`http://${headers.host}`);
  const names = hostNames.map((name) => name.toLowerCase());
  // An address cannot be rebound: only a name can be made to point here.
  if (
    !host ||
    !(host.hostname === 'localhost' || names.includes(host.hostname) || isIP(host.hostname.replace(/^\[|\]$/g, '')))
  ) {
    throw new OverdeckError('FORBIDDEN', 'this Host is not allowed. Add its name to "allowedHosts" in config.json.');
  }
  if (headers.origin !== undefined && URL.parse(headers.origin)?.host !== host.host) {
    throw new OverdeckError('FORBIDDEN', 'requests from another origin are not allowed.');
  }
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  const caller = token && identify(token);
  if (caller) return caller;
  const problem = token ? 'that token is not valid here.' : 'a token is needed, as "Authorization: Bearer TOKEN".';
  throw new OverdeckError('UNAUTHORIZED', `${problem} \`odctl token add\` on the hub makes one.`);
}
