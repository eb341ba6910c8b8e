import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { localConnection } from '#clients/sdk/index.ts';
import { encodeFrame } from '#shared/contract/terminal.ts';
import type { Deck } from '#tests/rig/deck.ts';
import { type Figure, ms, percentile } from './measure.ts';

const WARM_UP = 200;
const SAMPLES = 1000;
const GAP_MS = 10;
const ACK_EVERY = 64;
/** No escape sequence that tmux draws with holds any of these. */
const KEYS = '~^_&';

/** The arguments of a shell session that only echoes. */
export const CAT = ['--', '-c', 'stty raw -echo; exec cat'];

/** Sends a key, and resolves with the time that its echo took. */
export type Press = (key: string) => Promise<number>;

export async function compare(
  what: string,
  presses: Press[],
  against: { peer: string; max: number },
): Promise<Figure[]> {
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
      peer: `${ms(peer)} (${against.peer})`,
      target: { value: ours / peer, max: against.max, unit: 'x' },
    };
  });
}

export async function throughGateway(deck: Deck, session: string): Promise<Press> {
  const { url, token } = localConnection(deck.home);
  const socket = new WebSocket(`${url.replace('http', 'ws')}/terminal?session=${session}`, {
    headers: { authorization: `Bearer ${token}` },
  });
  return typeInto(socket, (frame) => socket.send(frame));
}

/** `frames` emits each frame of a terminal as a `message`. */
export async function typeInto(frames: EventEmitter, send: (frame: Uint8Array) => void): Promise<Press> {
  // As the board does.
  let drawn = { frames: 0, bytes: 0 };
  frames.on('message', (data: Buffer) => {
    drawn = { frames: drawn.frames + 1, bytes: drawn.bytes + data.length };
    if (drawn.frames < ACK_EVERY && drawn.bytes < ACK_EVERY * 1024) return;
    send(encodeFrame({ type: 'ack', frames: drawn.frames }));
    drawn = { frames: 0, bytes: 0 };
  });
  await once(frames, 'message');
  return timer(frames, 'message', (key) => send(encodeFrame({ type: 'keys', bytes: Buffer.from(key) })));
}

export function timer(output: EventEmitter, event: string, send: (key: string) => void): Press {
  const echoes = new EventEmitter();
  output.on(event, (data: Buffer) => {
    for (const key of KEYS) if (data.includes(key)) echoes.emit(key);
  });
  return async (key) => {
    const echoed = once(echoes, key, { signal: AbortSignal.timeout(30_000) });
    const startedAt = performance.now();
    send(key);
    await echoed;
    return performance.now() - startedAt;
  };
}
