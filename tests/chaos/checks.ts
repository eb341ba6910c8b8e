// Each check gives the ways in which a record breaks one promise. None does any I/O.
import { isDeepStrictEqual } from 'node:util';
import type { OverdeckEvent } from '#clients/sdk/index.ts';
import { contractBreaches } from '#tests/rig/outline.ts';
import { cuesIn, type MemorySample, type SessionRecord, type SoakRecord } from './record.ts';

/** How much more memory a part may hold in the last third of a run than in the first. A young process grows as it warms up. */
const GROWTH = { factor: 1.25, megabytes: 24 };

export const CHECKS = {
  'every event once and in order': eventProblems,
  'every confirmed prompt delivered once': promptProblems,
  'no failure that a kill does not explain': lossProblems,
  'every confirmed snapshot restorable': snapshotProblems,
  'no live grant without a run': grantProblems,
  'no stray process': ({ strays }) => strays.map((command) => `still running: ${command}`),
  'flat memory': memoryProblems,
} satisfies Record<string, (record: SoakRecord) => string[]>;

function eventProblems({ stream, heard, hostStreams, sessions }: SoakRecord): string[] {
  const ids = idsOf(stream);
  const subjects = new Set(stream.flatMap(({ type, subject }) => (type.startsWith('session.') ? subject : [])));
  return [
    ...difference('the stream', ids, 'itself without repeats', [...new Set(ids)]),
    ...difference('the tRPC subscriber', heard.trpc, 'the stream', ids),
    ...overheardProblems(heard.nats, stream),
    ...Object.entries(hostStreams).flatMap(([id, own]) =>
      difference('the hub', idsOf(stream.filter(({ machine }) => machine === id)), `the stream of ${id}`, own),
    ),
    ...stream.flatMap(({ type, data }) =>
      type === 'host.events.lost' ? `${data.name} lost events: ${data.reason}` : [],
    ),
    ...[...subjects].flatMap((subject) => turnProblems(about(stream, subject)).map((text) => `${subject}: ${text}`)),
    ...sessions.flatMap((session) => sessionProblems(session, about(stream, session.id))),
  ];
}

/** A plain subscriber misses what passes while it reconnects, and is promised an order only within each subject. */
function overheardProblems(heard: string[], stream: OverdeckEvent[]): string[] {
  if (heard.length === 0) return ['the NATS subscriber heard nothing'];
  const subjectOf = new Map(stream.map(({ id, subject }) => [id, subject]));
  return [...new Set(heard.map((id) => subjectOf.get(id)))].flatMap((subject) => {
    const own = heard.filter((id) => subjectOf.get(id) === subject);
    const stored = idsOf(stream.filter((event) => event.subject === subject && own.includes(event.id)));
    return difference('the NATS subscriber', own, 'the stream', stored);
  });
}

function turnProblems(events: OverdeckEvent[]): string[] {
  const last = events.findLast(({ type }) => type === 'session.turn.started' || type === 'session.turn.ended');
  return [...contractBreaches(events), ...(last?.type === 'session.turn.started' ? ['its last turn never ended'] : [])];
}

function sessionProblems({ name, history, transcript }: SessionRecord, events: OverdeckEvent[]): string[] {
  const prompts = events.flatMap(({ data }) => ('prompt' in data ? cuesIn(data.prompt) : []));
  const replies = events.flatMap(({ type, data }) => (type === 'session.text' ? cuesIn(data.text) : []));
  return [
    ...difference('the stream', idsOf(events), `the history of ${name}`, history),
    ...difference('the events', prompts, `the prompts in the transcript of ${name}`, transcript.prompts),
    ...difference('the events', replies, `the replies in the transcript of ${name}`, transcript.replies),
  ];
}

/** The last word on each prompt, by its id. */
export function promptStatuses(stream: OverdeckEvent[]): Map<string, { status: string; reason?: string }> {
  return new Map(
    stream.flatMap(({ type, data }) => (type === 'session.prompt.changed' ? [[data.promptId, data]] : [])),
  );
}

function promptProblems({ stream, sessions, shownToModel }: SoakRecord): string[] {
  const statuses = promptStatuses(stream);
  const allowedCounts: Record<string, number[]> = { delivered: [1], failed: [0], unknown: [0, 1] };
  return sessions.flatMap(({ name, sent, transcript }) => {
    const miscounted = sent.flatMap(({ cue, promptId }) => {
      const status = statuses.get(promptId)?.status ?? 'forgotten';
      const counts = [transcript.prompts.filter((recorded) => recorded === cue).length, shownToModel[cue] ?? 0];
      if (counts.every((count) => allowedCounts[status]?.includes(count))) return [];
      return `${cue} to ${name} is ${status}; the transcript has it ${counts[0]} times, and the model saw it ${counts[1]} times`;
    });
    const inOrder = sent.flatMap(({ cue }) => (transcript.prompts.includes(cue) ? cue : []));
    return [...miscounted, ...difference(`the transcript of ${name}`, transcript.prompts, 'what was sent', inOrder)];
  });
}

/** Without this, a run in which every prompt failed would have broken no promise. */
function lossProblems({ stream, sessions }: SoakRecord): string[] {
  const statuses = promptStatuses(stream);
  return sessions.flatMap(({ id, name, sent, resumes, kills }) => {
    const events = about(stream, id);
    const undelivered = sent
      .map(({ promptId }) => statuses.get(promptId))
      .filter((last) => last?.status !== 'delivered');
    const cutShort = undelivered.filter((last) => last?.reason?.endsWith('nothing was submitted')).length;
    const losses = [
      ['pastes that were cut short', cutShort, 'service'],
      ['undelivered prompts', undelivered.length - cutShort, 'tmux'],
      ['new starts', resumes + countRestores(events), 'tmux'],
    ] as const;
    return [
      ...losses.flatMap(([what, count, victim]) =>
        count > kills[victim] ? `${name} had ${count} ${what}, for ${kills[victim]} kills of its ${victim}` : [],
      ),
      ...events.flatMap(({ type, data }) =>
        type === 'session.gone' && !data.restoring ? `${name} was given up: ${data.reason}` : [],
      ),
    ];
  });
}

/** A restore that a fault cuts short, before the agent is ready, is announced again. That counts as one. */
function countRestores(events: OverdeckEvent[]): number {
  const steps = events.flatMap(({ type, data }) => {
    if (type === 'session.restored') return 'restored';
    return type === 'session.state.changed' && !['starting', 'gone'].includes(data.state) ? 'ready' : [];
  });
  return steps.filter((step, index) => step === 'restored' && steps[index - 1] !== 'restored').length;
}

function snapshotProblems({ snapshots, announced }: SoakRecord): string[] {
  return [
    ...snapshots.flatMap(({ id, expected, restored }) => {
      if (typeof restored === 'string') return `${id} could not be restored: ${restored}`;
      return isDeepStrictEqual(restored, expected) ? [] : `${id} came back with other files than it was taken of`;
    }),
    ...Object.entries(announced).flatMap(([id, problem]) => (problem === null ? [] : `${id} is not whole: ${problem}`)),
  ];
}

function grantProblems({ grants, grantsAtRest }: SoakRecord): string[] {
  const orphans = grants.flatMap(({ runs, live }) =>
    live.filter(({ holder }) => !runs.some(({ id, settled }) => !settled && holder?.endsWith(`/${id}`))),
  );
  return [
    ...new Set(
      [...orphans, ...grantsAtRest].map(
        ({ fingerprint, holder }) => `grant ${fingerprint} of ${holder} is live without a run`,
      ),
    ),
    ...(grants.at(-1)?.runs ?? []).flatMap(({ id, settled }) => (settled ? [] : `run ${id} was never cleaned up`)),
  ];
}

/** Each part's median memory in the first third of the faults and in the last, if it ran in both. */
export function memoryTrends(samples: MemorySample[]): { part: string; early: number; late: number }[] {
  return [...new Set(samples.map(({ part }) => part))].flatMap((part) => {
    const own = samples.filter((sample) => sample.part === part);
    const [early, late] = [
      own.filter(({ progress }) => progress < 1 / 3),
      own.filter(({ progress }) => progress > 2 / 3),
    ];
    return early.length > 0 && late.length > 0 ? { part, early: median(early), late: median(late) } : [];
  });
}

function memoryProblems({ memory }: SoakRecord): string[] {
  const trends = memoryTrends(memory);
  if (trends.length === 0) return ['memory was not measured both early and late'];
  const isSpared = (part: string): boolean => part.endsWith(' on steady') && !/^(nats|tmux) /.test(part);
  return trends.flatMap(({ part, early, late }) => [
    ...(late > early * GROWTH.factor + GROWTH.megabytes ? [`${part} grew from ${early} MB to ${late} MB`] : []),
    ...(isSpared(part) && wasRestarted(part, memory) ? [`${part} was restarted, which would hide a leak`] : []),
  ]);
}

export function wasRestarted(part: string, samples: MemorySample[]): boolean {
  return new Set(samples.flatMap((sample) => (sample.part === part ? sample.pid : []))).size > 1;
}

function median(samples: MemorySample[]): number {
  return Math.round(samples.map(({ megabytes }) => megabytes).sort((a, b) => a - b)[samples.length >> 1]);
}

function about(stream: OverdeckEvent[], id: string): OverdeckEvent[] {
  return stream.filter(({ subject }) => subject === id);
}

function idsOf(events: OverdeckEvent[]): string[] {
  return events.map(({ id }) => id);
}

/** Where two lists first differ, if they do. */
function difference(name: string, list: string[], otherName: string, other: string[]): string[] {
  const at = (list.length > other.length ? list : other).findIndex((_, index) => list[index] !== other[index]);
  if (at === -1) return [];
  const has = (items: string[]): string => `${items[at] ?? 'nothing'} (of ${items.length})`;
  return [`at place ${at}, ${name} has ${has(list)}, and ${otherName} ${has(other)}`];
}
