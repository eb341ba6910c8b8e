import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Deck } from '#tests/rig/deck.ts';
import { makeRepository } from '#tests/rig/repository.ts';
import { SshHost } from '#tests/rig/ssh-host.ts';
import { type Figure, medians, ms } from './measure.ts';
import { findPeer } from './peer-programs.ts';

const CHANGED = 10;
const ROUNDS = 21;
/** Git rereads a file that was written in the second of its last look, so rounds are kept apart as real snapshots are. */
const PAUSE_MS = 1100;

const nameOf = (n: number): string => `src/${n % 100}/${Math.floor(n / 100) % 10}/file-${n}.ts`;

function repositoryOf(folder: string, count: number): string {
  const source = (n: number): string =>
    Array.from({ length: 30 }, (_, line) => `export const value${line} = ${n * 31 + line};\n`).join('');
  return makeRepository(folder, Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), source(n)])));
}

/** Each call adds a line to ten other files, in ten folders, and then measures. */
function afterEdits(folder: string, measure: () => Promise<number>): () => Promise<number> {
  let edits = 0;
  return async () => {
    for (let file = 0; file < CHANGED; file++)
      appendFileSync(join(folder, nameOf((edits++ * 37) % 10_000)), '// edited\n');
    await sleep(PAUSE_MS);
    return measure();
  };
}

async function time(work: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export async function benchSnapshot(): Promise<Figure[]> {
  const deck = await (await Deck.create()).up();
  const host = await new SshHost(deck, 'far').configure().boot();
  try {
    return [...(await speed(deck)), await shipped(deck, host)];
  } finally {
    await deck.dispose();
    await host.dispose();
  }
}

async function speed(deck: Deck): Promise<Figure[]> {
  const program = findPeer('jj');
  if (!program) throw new Error('jujutsu is missing. Put its `jj` on the PATH.');
  const { client } = deck;
  const snapshot = async (path: string): Promise<number> => {
    const { isNew, tookMs } = await client.wip.snapshot.mutate({ path });
    if (!isNew) throw new Error('the edits were missed');
    return tookMs;
  };
  const [ours, oursLarge, cwd] = [10_000, 100_000, 10_000].map((count, index) =>
    repositoryOf(join(deck.folder, `repository-${index}`), count),
  );
  const jj = (...args: string[]) => execFileSync(program, args, { cwd, env: deck.env, stdio: 'pipe' });
  jj('git', 'init');
  for (const path of [ours, oursLarge]) await snapshot(path);
  const [small, call, peer, large] = await medians(
    ROUNDS,
    afterEdits(ours, () => snapshot(ours)),
    afterEdits(ours, () => time(() => snapshot(ours))),
    afterEdits(cwd, () => time(() => jj('status'))),
    afterEdits(oursLarge, () => snapshot(oursLarge)),
  );
  return [
    {
      what: 'snapshot of 10,000 files with 10 changed',
      ours: `${ms(small)} in the service, ${ms(call)} for a client`,
      peer: `\`jj status\`: ${ms(peer)}`,
      target: { value: small / peer, max: 2, unit: 'x' },
    },
    {
      what: 'snapshot of 100,000 files with 10 changed',
      ours: ms(large),
      peer: 'the row above',
      target: { value: large / small, max: 10, unit: 'x' },
    },
  ];
}

async function shipped(deck: Deck, host: SshHost): Promise<Figure> {
  await deck.ok('fleet', 'add', 'far', '--accept-host-key');
  await deck.ok('fleet', 'join', 'far');
  const path = repositoryOf(join(host.home, 'app'), 10_000);
  await deck.ok('wip', 'snapshot', path, '--machine', 'far');
  appendFileSync(join(path, nameOf(1)), '// edited\n');
  const before = host.traffic().bytes;
  await deck.client.wip.snapshot.mutate({ path, machine: 'far' });
  const onWire = host.traffic().bytes - before;
  const { events: copies } = await deck.client.events.list.query({ match: 'od.evt.*.wip.*.snapshot.copied', last: 1 });
  const kilobytes = (bytes: number): string => `${(bytes / 1000).toFixed(1)} KB`;
  return {
    what: 'a one-line change among 10,000 files, to the hub',
    ours: `${kilobytes(onWire)} on the wire, of which the pack is ${kilobytes(copies.at(-1).data.bytes)}`,
    target: { value: onWire / 1000, max: 20, unit: ' KB' },
  };
}
