// Compares the states that Overdeck published with the true ones. It is pure.
import type { SessionState } from '#clients/sdk/index.ts';
import type { Outage, Phase, SessionRecord } from './record.ts';

/** An unbroken time in which the published state was not a true one. */
export interface WrongSpan {
  atMs: number;
  /** Without the time in which Overdeck was down. */
  forMs: number;
  said: SessionState | undefined;
  phase: Phase;
  /** The turns that it ran through once it was past the tolerance. */
  turns: number[];
}

type Timeline = Pick<SessionRecord, 'truth' | 'published' | 'endedAtMs' | 'toleranceMs'>;

export function wrongSpans({ truth, published, endedAtMs, toleranceMs }: Timeline, outages: Outage[]): WrongSpan[] {
  const changes = [...truth, ...published].map(({ atMs }) => atMs).filter((atMs) => atMs < endedAtMs);
  const moments = [...new Set([...changes, endedAtMs])].sort((a, b) => a - b);
  const spans: WrongSpan[] = [];
  let open: WrongSpan | null = null;
  for (const [index, atMs] of moments.slice(0, -1).entries()) {
    const phase = truth.findLast((candidate) => candidate.atMs <= atMs);
    const said = published.findLast((candidate) => candidate.atMs <= atMs)?.state;
    if (!phase || phase.states.includes(said)) {
      open = null;
      continue;
    }
    if (!open) {
      open = { atMs, forMs: 0, said, phase, turns: [] };
      spans.push(open);
    }
    open.forMs += uptimeMs(atMs, moments[index + 1], outages);
    // What happens before the first prompt is held against the first turn.
    const turn = Math.max(phase.turn, 1);
    if (open.forMs > toleranceMs && !open.turns.includes(turn)) open.turns.push(turn);
  }
  return spans;
}

/** For each change of the true state, how long Overdeck took to publish it. It is 0 if Overdeck knew before the soak. */
export function lagsMs(timeline: Timeline, outages: Outage[]): number[] {
  const spans = wrongSpans(timeline, outages);
  const certain = timeline.truth.filter(({ states }) => states.length === 1);
  return certain
    .filter(({ states }, index) => states[0] !== certain[index - 1]?.states[0])
    .map((phase) => spans.find(({ atMs }) => atMs === phase.atMs)?.forMs ?? 0);
}

/** The time from `fromMs` to `untilMs` in which Overdeck was up. */
export function uptimeMs(fromMs: number, untilMs: number, outages: Outage[]): number {
  const overlap = (outage: Outage): number => Math.min(untilMs, outage.untilMs) - Math.max(fromMs, outage.fromMs);
  return outages.reduce((left, outage) => left - Math.max(0, overlap(outage)), untilMs - fromMs);
}
