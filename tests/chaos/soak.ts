// The soak, from the first process to the verdict. main.ts runs it. docs/chaos.md describes it.
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '#shared/contract/errors.ts';
import { leftOver, readHostStreams, readSession, readStream, shutDown } from './aftermath.ts';
import { CHECKS, promptStatuses } from './checks.ts';
import { Dice } from './dice.ts';
import { MACHINES, planFaults } from './plan.ts';
import { Prompter } from './prompter.ts';
import type { SoakRecord } from './record.ts';
import { figures, keepEvidence } from './report.ts';
import { dealFaults } from './saboteur.ts';
import { SeatRunner } from './seats.ts';
import { type Confirmed, restoreAll, takeSnapshots, walkAnnounced } from './snapshots.ts';
import { Witness } from './witness.ts';
import { buildWorld, insist } from './world.ts';

const SHOWN_PROBLEMS = 10;

const atLeast = (least: number) => (text: string) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};
const options = new Command('npm run chaos --')
  .option('--seed <number>', 'decides the faults, their order and the work', atLeast(0), 1)
  .option('--faults <count>', 'how many faults to deal', atLeast(4), 200)
  .option('--sessions <count>', 'how many agents to keep at work', atLeast(MACHINES.length), 50)
  .option('--gap <ms>', 'the time from one fault to the next', atLeast(0), 2500)
  .parse()
  .opts<{ seed: number; faults: number; sessions: number; gap: number }>();
const { seed } = options;

const note = (line: string): void => console.log(`${new Date().toISOString().slice(11, 23)} ${line}`);
const faults = planFaults(seed, options.faults);
const evidence = resolve('.cache', 'chaos', `seed-${seed}`);

if (process.ppid !== 1 || !process.env.CHAOS_SCRATCH) throw new Error('Run this as `npm run chaos`.');
process.env.TMPDIR = process.env.CHAOS_SCRATCH;
const world = await buildWorld();
const { client } = world;
const witness = new Witness(world);
const prompter = new Prompter(world, seed);

/** Keeps the users at work until the last fault is undone. Returns the snapshots that they were promised. */
async function endure(seats: SeatRunner): Promise<Confirmed[]> {
  const calm = new AbortController();
  let dealt = 0;
  const onFault = (line: string): void => {
    note(line);
    witness.sampleMemory(dealt++ / faults.length);
    witness.readModel();
  };
  const [taken] = await Promise.all([
    Promise.all(MACHINES.map((name) => takeSnapshots(world, world.machines[name], new Dice(seed, name), calm.signal))),
    prompter.work(calm.signal),
    seats.work(new Dice(seed, 'seats'), calm.signal),
    dealFaults(world, faults, options.gap, onFault).then(() => calm.abort()),
  ]);
  return taken.flat();
}

/** Reads the streams once the hub has all that the hosts have, and the subscriber all that the hub has. */
async function readEvents(): Promise<Pick<SoakRecord, 'stream' | 'heard' | 'hostStreams'>> {
  const hostStreams = await readHostStreams(world);
  const awaitEnds = async (streams: string[][]): Promise<void> => {
    const unheard = (): string[] =>
      streams.flatMap((ids) => ids.slice(-1)).filter((id) => !witness.heard.trpc.includes(id));
    // The checks fail the run for these, and name every event that is missing.
    for (const id of await leftOver(() => (witness.failure ? [] : unheard()))) note(`event ${id} never arrived`);
  };
  await awaitEnds(Object.values(hostStreams));
  const stream = await readStream(client);
  await awaitEnds([stream.map(({ id }) => id)]);
  if (witness.failure) note(`the subscription ended: ${witness.failure}`);
  return { stream, hostStreams, heard: structuredClone(witness.heard) };
}

async function soak(): Promise<SoakRecord> {
  await witness.listen();
  const seats = await SeatRunner.create(world);
  note(`starting ${options.sessions} sessions`);
  await prompter.start(options.sessions);
  const confirmed = await endure(seats);

  note('the faults are over; every session and a seat must work again');
  const lastPrompts = await prompter.lastRound();
  const grantsAtRest = await seats.finish();
  for (const { id } of prompter.desks) await client.sessions.stop.mutate({ session: id });
  note('restoring the snapshots, and reading the records');
  await insist('the hub has asked for every snapshot', () => client.wip.atRisk.query({ fresh: true }));
  const snapshots = await restoreAll(world, [...confirmed, ...seats.confirmed]);
  const sessions = [];
  for (const desk of prompter.desks) sessions.push(await readSession(client, desk, faults));
  const events = await readEvents();
  const statuses = promptStatuses(events.stream);
  const refused = lastPrompts.map((id) => statuses.get(id)).filter((prompt) => prompt?.status !== 'delivered');
  if (refused.length > 0) throw new Error(`prompts did not go in with no fault under way: ${JSON.stringify(refused)}`);
  const announced = await walkAnnounced(world, events.stream);
  witness.readModel();
  const { shownToModel, memory } = witness;
  const seen = {
    ...events,
    sessions,
    shownToModel,
    snapshots,
    announced,
    grants: seats.sightings,
    grantsAtRest,
    memory,
  };
  await keepEvidence(evidence, world, { record: seen });
  return { ...seen, strays: await shutDown(world) };
}

function judge(record: SoakRecord): boolean {
  for (const [name, value] of Object.entries(figures(record, faults))) console.log(`${name.padEnd(16)} ${value}`);
  const verdicts = Object.entries(CHECKS).map(([name, check]) => ({ name, problems: check(record) }));
  for (const { name, problems } of verdicts) {
    console.log(problems.length === 0 ? `ok     ${name}` : `FAILED ${name} (${problems.length})`);
    for (const problem of problems.slice(0, SHOWN_PROBLEMS)) console.log(`         ${problem}`);
  }
  return verdicts.every(({ problems }) => problems.length === 0);
}

const hasPassed = await soak().then(judge, async (error: unknown) => {
  console.log(`FAILED to get to the checks: ${messageOf(error)}`);
  await keepEvidence(evidence, world, { stream: await readStream(client).catch(messageOf) });
  return false;
});
const flags = Object.entries(options).map(([name, value]) => `--${name} ${value}`);
console.log(
  `${hasPassed ? 'Passed' : 'Failed'} in ${Math.round(process.uptime())} s: npm run chaos -- ${flags.join(' ')}`,
);
console.log(`The logs, the transcripts and the record are in ${evidence}.`);
process.exit(hasPassed ? 0 : 1);
