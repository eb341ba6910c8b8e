import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { OverdeckError } from '#shared/contract/errors.ts';

export interface Tunnel {
  /** Aborts when the tunnel ends, with the cause as its reason. */
  lost: AbortSignal;
  close(): void;
}

/** Joins the socket that a machine's leaf waits behind with the hub's own leaf port. `carrierLost` ends it too. */
export function openTunnel(remote: Duplex, leafPort: number, carrierLost?: AbortSignal): Tunnel {
  const local = connect({ host: '127.0.0.1', port: leafPort, noDelay: true });
  const lost = new AbortController();
  const close = (): void => {
    lost.abort(carrierLost?.reason ?? new OverdeckError('UNAVAILABLE', 'its link to the bus was closed.'));
    local.destroy();
    remote.destroy();
  };
  for (const end of [local, remote]) end.on('error', close).on('end', close).on('close', close);
  carrierLost?.addEventListener('abort', close, { signal: lost.signal });
  local.pipe(remote).pipe(local);
  return { lost: lost.signal, close };
}
