import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'nats';
import { watchEvents } from '#clients/sdk/index.ts';
import { listProcesses } from '#services/supervisor/status-file.ts';
import { Deck } from '#tests/rig/deck.ts';
import { appendTurns, CORPORA, textLine } from './corpus.ts';
import { type Figure, megabytes, ms, percentile } from './measure.ts';

const WARM_UP = 200;
const SAMPLES = 1000;
const GAP_MS = 5;
const BULK_TIMEOUT_MS = 300_000;

export async function benchLatency(): Promise<Figure[]> {
  const deck = await (await Deck.create()).up();
  const bareFile = join(deck.folder, 'bare.jsonl');
  writeFileSync(bareFile, '');
  const relay = spawn(process.execPath, [
    ...process.execArgv,
    join(import.meta.dirname, 'bare-relay.ts'),
    deck.home.root,
    bareFile,
  ]);
  const login = await deck.json('bus', 'credentials');
  const nats = await connect({ servers: login.url, user: login.user, pass: login.password });
  try {
    await once(relay.stdout, 'data');
    for (const name of ['probe', 'bulk']) await deck.start('claude', name);
    const [probe, bulk] = [await deck.send('probe', 'hello'), await deck.send('bulk', 'hello')];
    const transcript = probe.transcript ?? '';

    const arrivals = new EventTarget();
    const probeText = `od.evt.*.session.${probe.id}.text`;
    for (const subject of [probeText, 'od.evt.bare.>'])
      nats.subscribe(subject, { callback: () => arrivals.dispatchEvent(new Event('nats')) });
    await nats.flush();
    const sample = async (file: string, via = 'nats'): Promise<number> => {
      await sleep(GAP_MS);
      const line = textLine('A line of an ordinary reply.');
      const arrived = once(arrivals, via, { signal: AbortSignal.timeout(30_000) });
      const startedAt = performance.now();
      appendFileSync(file, line);
      await arrived;
      return performance.now() - startedAt;
    };

    const [ours, bare, viaGateway, duringBulk, bareDuringBulk]: number[][] = [[], [], [], [], []];
    for (let round = 0; round < WARM_UP + SAMPLES; round++) {
      ours.push(await sample(transcript));
      bare.push(await sample(bareFile));
    }
    const { cursor: since } = await deck.client.events.head.query();
    const watching = watchEvents(deck.client, { since, match: probeText }, () => {
      arrivals.dispatchEvent(new Event('trpc'));
      return viaGateway.length === WARM_UP + SAMPLES - 1 || undefined;
    });
    while (viaGateway.length < WARM_UP + SAMPLES) viaGateway.push(await sample(transcript, 'trpc'));
    await watching;

    let turnsRead = 0;
    nats.subscribe(`od.evt.*.session.${bulk.id}.turn.ended`, { callback: () => turnsRead++ });
    const gigabyte = join(deck.folder, 'gigabyte.jsonl');
    const turns = appendTurns(gigabyte, 1e9, CORPORA.unicode);
    await nats.flush();
    // Another process appends it, so that this one is free to take samples.
    spawn('cat', [gigabyte], { stdio: ['ignore', openSync(bulk.transcript ?? '', 'a'), 'inherit'] });
    const bulkStartedAt = performance.now();
    while (turnsRead < turns) {
      if (performance.now() - bulkStartedAt > BULK_TIMEOUT_MS) throw new Error(`read ${turnsRead} of ${turns} turns`);
      duringBulk.push(await sample(transcript));
      bareDuringBulk.push(await sample(bareFile));
    }
    const bulkSeconds = (performance.now() - bulkStartedAt) / 1000;
    const peakMb = megabytes(listProcesses(deck.home).at(-1)?.pid ?? 0, 'VmHWM');

    const p95 = (samples: number[]): number => percentile(samples.slice(WARM_UP), 95);
    const spread = (samples: number[]): string =>
      `${ms(percentile(samples, 95))} p95, ${ms(percentile(samples, 100))} worst`;
    const against = (samples: number[]) => ({
      ours: ms(p95(samples)),
      peer: `${ms(p95(bare))} (bare watch and publish)`,
      target: { value: p95(samples) / p95(bare), max: 3, unit: 'x' },
    });
    return [
      { what: 'line to NATS subscriber, p95', ...against(ours) },
      { what: 'line to tRPC subscriber, p95', ...against(viaGateway) },
      {
        what: 'line to NATS subscriber while another session reads 1 GB',
        ours: spread(duringBulk),
        peer: `${spread(bareDuringBulk)} (bare)`,
      },
      { what: 'a live session reads 1 GB', ours: `${bulkSeconds.toFixed(0)} s, ${peakMb.toFixed(0)} MB at the peak` },
    ];
  } finally {
    relay.kill();
    await nats.close();
    await deck.dispose();
  }
}
