import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ODCTL } from '#tests/rig/paths.ts';
import { appendTurns, CORPORA, type Corpus } from './corpus.ts';
import { type Figure, medians, ms, timeNode } from './measure.ts';

const CCUSAGE = [
  join(import.meta.dirname, 'peers/node_modules/.bin/ccusage'),
  'claude',
  'daily',
  '--offline',
  '--json',
];
const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error(/VmHWM:\\s+(\\d+)/.exec(process.getBuiltinModule("fs").readFileSync("/proc/self/status"))[1]))';

export async function benchTranscript(): Promise<Figure[]> {
  const typical = await measure(100e6, CORPORA.unicode, 7);
  const ascii = await measure(100e6, CORPORA.ascii, 7);
  const dense = await measure(100e6, CORPORA.short, 7);
  const large = await measure(1e9, CORPORA.unicode, 3);
  const against = ({ ours, peer }: typeof typical) => ({ ours: ms(ours), peer: `${ms(peer)} (ccusage)` });
  return [
    {
      what: 'transcript, 100 MB',
      ...against(typical),
      target: { value: typical.ours / typical.peer, max: 2, unit: 'x' },
    },
    {
      what: 'transcript, 100 MB of ASCII only',
      ...against(ascii),
      target: { value: ascii.ours / ascii.peer, max: 2, unit: 'x' },
    },
    {
      what: 'transcript, 100 MB of short records only',
      ...against(dense),
      target: { value: dense.ours / dense.peer, max: 2, unit: 'x' },
    },
    {
      what: 'transcript, 100 MB: peak memory',
      ours: `${typical.peakMb.toFixed(0)} MB`,
      target: { value: typical.peakMb, max: 200, unit: ' MB' },
    },
    {
      what: 'transcript, 1 GB',
      ours: ms(large.ours),
      peer: `${ms(typical.ours)} (100 MB)`,
      target: { value: large.ours / typical.ours, max: 10, unit: 'x' },
    },
    {
      what: 'transcript, 1 GB: peak memory',
      ours: `${large.peakMb.toFixed(0)} MB`,
      peer: `${typical.peakMb.toFixed(0)} MB (100 MB)`,
      target: { value: large.peakMb / typical.peakMb, max: 1, unit: 'x' },
    },
  ];
}

async function measure(
  bytes: number,
  corpus: Corpus,
  rounds: number,
): Promise<{ ours: number; peer: number; peakMb: number }> {
  const home = mkdtempSync(join(tmpdir(), 'odctl-bench-'));
  try {
    const folder = join(home, '.claude', 'projects', 'bench');
    mkdirSync(folder, { recursive: true });
    const file = join(folder, 'bench.jsonl');
    const turns = appendTurns(file, bytes, corpus);
    const env = { HOME: home };
    const odctl = [ODCTL, 'transcript', 'claude', file, '--json'];

    // Neither time counts unless both programs read the whole file, and agree on it.
    const { stdout, stderr } = spawnSync(process.execPath, ['--import', REPORT_PEAK, ...odctl], {
      env,
      encoding: 'utf8',
      maxBuffer: 2 ** 29,
    });
    const ends = stdout.split('\n').filter((line) => line.includes('"session.turn.ended"'));
    const tokens = ends.reduce((sum, line) => sum + JSON.parse(line).data.usage.output, 0);
    const peerTokens = JSON.parse(execFileSync(process.execPath, CCUSAGE, { env, encoding: 'utf8' })).totals
      .outputTokens;
    if (ends.length !== turns || tokens !== peerTokens)
      throw new Error(`read ${ends.length} of ${turns} turns, and ${tokens} of ${peerTokens} tokens`);

    const [ours = 0, peer = 0] = await medians(
      rounds,
      () => timeNode(odctl, env),
      () => timeNode(CCUSAGE, env),
    );
    return { ours, peer, peakMb: Number(stderr) / 1024 };
  } finally {
    rmSync(home, { recursive: true });
  }
}
