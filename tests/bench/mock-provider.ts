// A provider that does next to no work, so that a proxy's own time shows. It answers only whole requests with its key.
import { createServer, type ServerResponse } from 'node:http';
import { answersSaying, MANNER_HEADER, RELEASE_PATH, REQUEST_BYTES } from './provider-answers.ts';

/** A model's first event leaves before its text exists. */
const THINKING_MS = 2;

const [port, key, text] = process.argv.slice(2);
const { plain, firstEvent, laterEvents } = answersSaying(text);
const held: ServerResponse[] = [];

createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  if (request.url === RELEASE_PATH) {
    for (const stream of held.splice(0)) stream.end(laterEvents);
    return void response.end();
  }
  let bytes = 0;
  request.on('data', (chunk: Buffer) => {
    bytes += chunk.length;
  });
  request.on('end', () => {
    const { 'x-api-key': givenKey, [MANNER_HEADER]: manner = 'plain' } = request.headers;
    if (givenKey !== key || request.url !== '/v1/messages' || bytes < REQUEST_BYTES)
      return void response.writeHead(400).end('the mock got a wrong key, a wrong path or a short body');
    response.setHeader('content-type', manner === 'plain' ? 'application/json' : 'text/event-stream');
    if (manner === 'plain') return void response.end(plain);
    response.write(firstEvent);
    if (manner === 'held') held.push(response);
    else setTimeout(() => response.end(laterEvents), THINKING_MS);
  });
}).listen(Number(port), '127.0.0.1');
