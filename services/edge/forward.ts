import { Agent, request as send } from 'node:http';
import { endToEnd, type Handler, relay } from '#shared/subrouter/http.ts';
import { Refusal } from '#shared/subrouter/refusals.ts';

/** The authority gives up on a silent provider before this. */
const SILENCE_MS = 660_000;

/** Hands requests to the socket that the authority keeps for the edge. It checks no grant: it has nothing to check one with. */
export function forwardTo(socketPath: string): Handler {
  const agent = new Agent({ keepAlive: true, timeout: 30_000 });
  return (request, response) => {
    const { method, url: path, headers } = request;
    const onward = send({ socketPath, agent, method, path, headers: endToEnd(headers), timeout: SILENCE_MS });
    onward.on('response', (answer) => relay(answer, response));
    onward.on('timeout', () => onward.destroy());
    onward.on('error', () => {
      if (!response.headersSent) new Refusal('unreachable', 'the edge cannot reach its authority.').send(response);
    });
    response.on('close', () => (response.writableFinished && request.complete) || onward.destroy());
    request.pipe(onward);
  };
}
