// The side of the demo that has no network. Its gateway takes the same port that the browser uses outside.
import { once } from 'node:events';
import { bridge } from '#tests/rig/bridge.ts';
import { createDemoDeck, playProvider, playScenes } from './scenes.ts';

const [path, port = ''] = process.argv.slice(2);
const ended = once(process, 'disconnect');
const deck = await createDemoDeck();
try {
  await deck.up('--port', port);
  await bridge({ path }, { host: '127.0.0.1', port: Number(port) });
  console.log('Starting the agents.');
  const played = Promise.all([playScenes(deck), playProvider(deck)]);
  await Promise.race([ended, played.then(() => process.send?.(deck.home.root))]);
  await ended;
} finally {
  await deck.dispose();
}
process.exit();
