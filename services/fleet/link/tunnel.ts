import { connect } from 'node:net';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { SshConnection } from '#shared/ssh/connection.ts';

export interface Tunnel {
  /** Aborts when the tunnel ends, with the cause as its reason. */
  lost: AbortSignal;
  close(): void;
}

/** Joins the socket that a machine's leaf waits behind with the hub's own leaf port. */
export async function openTunnel(connection: SshConnection, socket: string, leafPort: number): Promise<Tunnel> {
  const remote = await connection.openSocket(socket);
  const local = connect({ host: '127.0.0.1', port: leafPort, noDelay: true });
  const lost = new AbortController();
  const close = (): void => {
    lost.abort(connection.lost.reason ?? new OverdeckError('UNAVAILABLE', 'its link to the bus was closed.'));
    local.destroy();
    remote.destroy();
  };
  for (const end of [local, remote]) end.on('error', close).on('end', close).on('close', close);
  connection.lost.addEventListener('abort', close, { signal: lost.signal });
  local.pipe(remote).pipe(local);
  return { lost: lost.signal, close };
}
