import { expect, test } from 'vitest';
import { type EventDraft, type OverdeckEvent, toEvent } from '#shared/contract/events.ts';
import { CHECKS } from './checks.ts';
import { planFaults } from './plan.ts';
import type { SoakRecord } from './record.ts';

const CUES = ['job0n0x', 'job0n1x'];

/** One session on a host with two turns, a snapshot and a seat. */
function soundRecord(): SoakRecord {
  const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  const time = '2026-01-01T00:00:00.000Z';
  const drafts = CUES.flatMap((cue): EventDraft[] => [
    { time, type: 'session.turn.started', data: { turnId: cue, prompt: `Do ${cue}`, origin: 'human' } },
    { time, type: 'session.prompt.changed', data: { promptId: cue, status: 'delivered' } },
    { time, type: 'session.text', data: { turnId: cue, text: `Finished ${cue}.` } },
    { time, type: 'session.turn.ended', data: { turnId: cue, outcome: 'completed', recap: '', usage } },
  ]);
  const stream = drafts.map((draft, index) => toEvent(draft, { id: `e${index}`, machine: 'host', subject: 's1' }));
  const ids = (): string[] => stream.map(({ id }) => id);
  const sent = CUES.map((cue) => ({ cue, promptId: cue }));
  return {
    stream,
    heard: { trpc: ids(), nats: ids().slice(2) },
    hostStreams: { host: ids() },
    sessions: [
      {
        id: 's1',
        name: 'one',
        sent,
        kills: { tmux: 0, service: 0 },
        resumes: 0,
        history: ids(),
        transcript: { prompts: [...CUES], replies: [...CUES] },
      },
    ],
    shownToModel: { job0n0x: 1, job0n1x: 1 },
    snapshots: [{ id: 'w1', expected: { 'a.txt': '644 aa' }, restored: { 'a.txt': '644 aa' } }],
    announced: { w1: null },
    grants: [
      { runs: [{ id: 'r1', settled: false }], live: [{ fingerprint: 'f1', holder: '0/r1' }] },
      { runs: [{ id: 'r1', settled: true }], live: [] },
    ],
    grantsAtRest: [],
    strays: [],
    memory: [0, 1].map((progress) => ({ part: 'sessions on steady', pid: 7, progress, megabytes: 60 + 10 * progress })),
  };
}

/** Changes the events alike in every copy, as a fault in the service that makes them would. */
function atTheSource(record: SoakRecord, change: (stream: OverdeckEvent[]) => unknown): void {
  change(record.stream);
  const ids = record.stream.map(({ id }) => id);
  Object.assign(record, { heard: { trpc: ids, nats: ids }, hostStreams: { host: ids } });
  record.sessions[0].history = ids;
}

const problemsOf = (record: SoakRecord): string[] => Object.values(CHECKS).flatMap((check) => check(record));

test('a sound record passes every check', () => {
  expect(problemsOf(soundRecord())).toEqual([]);
});

test.each<[string, (record: SoakRecord) => unknown]>([
  ['itself without repeats', (record) => atTheSource(record, (stream) => stream.push(stream[1]))],
  ['the tRPC subscriber has e7', ({ heard }) => heard.trpc.reverse()],
  ['the NATS subscriber has e7', ({ heard }) => heard.nats.push('e7')],
  ['the NATS subscriber has e7', ({ heard }) => heard.nats.reverse()],
  ['the NATS subscriber has e9', ({ heard }) => heard.nats.push('e9')],
  ['heard nothing', ({ heard }) => heard.nats.splice(0)],
  ['the stream of host e8', ({ hostStreams }) => hostStreams.host.push('e8')],
  ['the history of one e8', ({ sessions }) => sessions[0].history.push('e8')],
  ['lost events', ({ stream }) => Object.assign(stream[1], { type: 'host.events.lost' })],
  ['its last turn never ended', (record) => atTheSource(record, (stream) => stream.pop())],
  ['outside its turn', (record) => atTheSource(record, (stream) => stream.push({ ...stream[7], id: 'e8' }))],
  ['the prompts in the transcript', (record) => atTheSource(record, (stream) => stream.splice(0, 4))],
  ['the replies in the transcript', (record) => atTheSource(record, (stream) => stream.splice(2, 1))],
  ['the transcript has it 2 times', ({ sessions }) => sessions[0].transcript.prompts.push('job0n1x')],
  ['the transcript has it 0 times', ({ sessions }) => sessions[0].transcript.prompts.pop()],
  ['the model saw it 2 times', ({ shownToModel }) => Object.assign(shownToModel, { job0n0x: 2 })],
  ['is failed; the transcript has it 1', ({ stream }) => Object.assign(stream[1].data, { status: 'failed' })],
  ['is queued', ({ stream }) => Object.assign(stream[1].data, { status: 'queued' })],
  ['is forgotten', ({ sessions }) => sessions[0].sent.push({ cue: 'job0n2x', promptId: 'lost' })],
  ['what was sent job0n1x', ({ sessions }) => sessions[0].sent.reverse()],
  ['1 undelivered prompts, for 0', ({ stream }) => Object.assign(stream[1].data, { status: 'unknown' })],
  [
    '1 pastes that were cut short, for 0',
    ({ stream }) => Object.assign(stream[1].data, { status: 'failed', reason: 'nothing was submitted' }),
  ],
  ['1 new starts, for 0', ({ stream }) => Object.assign(stream[1], { type: 'session.restored' })],
  ['2 new starts, for 1', ({ sessions }) => Object.assign(sessions[0], { resumes: 2, kills: { tmux: 1, service: 9 } })],
  [
    '2 new starts, for 0',
    ({ stream }) => {
      for (const at of [0, 1, 3]) Object.assign(stream[at], { type: 'session.restored' });
      Object.assign(stream[2], { type: 'session.state.changed', data: { state: 'idle' } });
    },
  ],
  ['was given up', ({ stream }) => Object.assign(stream[1], { type: 'session.gone' })],
  ['came back with other files', ({ snapshots }) => Object.assign(snapshots[0], { restored: { 'a.txt': '644 bb' } })],
  ['could not be restored', ({ snapshots }) => Object.assign(snapshots[0], { restored: 'no such snapshot' })],
  ['is not whole', ({ announced }) => Object.assign(announced, { w1: 'missing blob' })],
  ['grant f1 of 0/r1 is live', ({ grants }) => Object.assign(grants[0].runs[0], { settled: true })],
  ['grant f2 of 0/r1 is live', ({ grantsAtRest }) => grantsAtRest.push({ fingerprint: 'f2', holder: '0/r1' })],
  ['was never cleaned up', ({ grants }) => grants.pop()],
  ['still running: socat', ({ strays }) => strays.push('socat')],
  ['grew from 60 MB to 100 MB', ({ memory }) => Object.assign(memory[1], { megabytes: 100 })],
  ['would hide a leak', ({ memory }) => Object.assign(memory[1], { pid: 8 })],
  ['memory was not measured', ({ memory }) => memory.pop()],
])('a doctored record is caught: %s', (problem, doctor) => {
  const record = soundRecord();
  doctor(record);
  expect(problemsOf(record)).toContainEqual(expect.stringContaining(problem));
});

test('a seed decides the faults, and a longer run begins as a shorter one does', () => {
  expect(planFaults(1, 200).slice(0, 30)).toEqual(planFaults(1, 30));
  expect(planFaults(2, 30)).not.toEqual(planFaults(1, 30));
});
