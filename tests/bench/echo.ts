import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { localConnection } from '#clients/sdk/index.ts';
import { encodeFrame } from '#shared/contract/terminal.ts';
import { freePort } from '#shared/exec/free-port.ts';
import { Deck } from '#tests/rig/deck.ts';
import { type Figure, ms, percentile } from './measure.ts';
import { findTtyd } from './ttyd.ts';

const WARM_UP = 200;
const SAMPLES = 1000;
const GAP_MS = 10;
const ACK_EVERY = 64;
/** No escape sequence that tmux draws with holds any of these. */
const KEYS = '~^_&';

type Press = (key: string) => Promise<number>;

export async function benchEcho(): Promise<Figure[]> {
  const program = findTtyd();
  if (!program) throw new Error('ttyd is missing. Install it, and run this again.');
  const deck = await (await Deck.create()).up();
  const port = await freePort();
  const cat = ['--', '-c', 'stty raw -echo; exec cat'];
  const [, theirs] = [await deck.start('shell', 'ours', ...cat), await deck.start('shell', 'theirs', ...cat)];
  const attach = ['tmux', '-u', '-S', deck.home.tmuxSocket, 'attach-session', '-t', `=${theirs.id}`];
  const ttyd = spawn(program, ['-W', '-i', '127.0.0.1', '-p', String(port), ...attach], { env: deck.env });
  try {
    for await (const line of ttyd.stderr.iterator({ destroyOnReturn: false })) if (/Listening/.test(line)) break;
    const presses = [await throughGateway(deck, 'ours'), await throughTtyd(port)];
    const quiet = await compare('key to echo', presses);
    await deck.start('shell', 'flood', '--', '-c', 'exec yes "$(seq -s " " 40)"');
    await throughGateway(deck, 'flood');
    return [...quiet, ...(await compare('key to echo while a watched pane floods', presses))];
  } finally {
    ttyd.kill();
    await deck.dispose();
  }
}

async function compare(what: string, presses: Press[]): Promise<Figure[]> {
  const samples = presses.map((): number[] => []);
  for (let round = 0; round < WARM_UP + SAMPLES; round++) {
    for (const [index, press] of presses.entries()) {
      await sleep(GAP_MS);
      samples[index].push(await press(KEYS[round % KEYS.length]));
    }
  }
  return [50, 95].map((rank) => {
    const [ours, peer] = samples.map((times) => percentile(times.slice(WARM_UP), rank));
    return {
      what: `${what}, p${rank}`,
      ours: ms(ours),
      peer: `${ms(peer)} (ttyd)`,
      target: { value: ours / peer, max: 2, unit: 'x' },
    };
  });
}

async function throughGateway(deck: Deck, session: string): Promise<Press> {
  const { url, token } = localConnection(deck.home);
  const socket = new WebSocket(`${url.replace('http', 'ws')}/terminal?session=${session}`, {
    headers: { authorization: `Bearer ${token}` },
  });
  // As the board does.
  let drawn = { frames: 0, bytes: 0 };
  socket.on('message', (data: Buffer) => {
    drawn = { frames: drawn.frames + 1, bytes: drawn.bytes + data.length };
    if (drawn.frames < ACK_EVERY && drawn.bytes < ACK_EVERY * 1024) return;
    socket.send(encodeFrame({ type: 'ack', frames: drawn.frames }));
    drawn = { frames: 0, bytes: 0 };
  });
  await once(socket, 'message');
  return timer(socket, (key) => encodeFrame({ type: 'keys', bytes: Buffer.from(key) }));
}

async function throughTtyd(port: number): Promise<Press> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/ws`, 'tty');
  await once(socket, 'open');
  socket.send(JSON.stringify({ AuthToken: '', columns: 140, rows: 46 }));
  await new Promise((resolve) => socket.on('message', (data: Buffer) => data.includes('detaches') && resolve(null)));
  return timer(socket, (key) => Buffer.from(`0${key}`));
}

function timer(socket: WebSocket, frameFor: (key: string) => Uint8Array): Press {
  const echoes = new EventEmitter();
  socket.on('message', (data: Buffer) => {
    for (const key of KEYS) if (data.includes(key)) echoes.emit(key);
  });
  return async (key) => {
    const echoed = once(echoes, key, { signal: AbortSignal.timeout(30_000) });
    const startedAt = performance.now();
    socket.send(frameFor(key));
    await echoed;
    return performance.now() - startedAt;
  };
}
