import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionView } from '#clients/sdk/index.ts';
import { AGENT_ARGS, AGENTS } from '#tests/rig/agents.ts';
import { Gate, type Reply } from '#tests/rig/model/script.ts';
import { Dice } from './dice.ts';
import { MACHINES, type MachineName } from './plan.ts';
import type { SessionRecord } from './record.ts';
import { insist, type World } from './world.ts';

const LOOK_EVERY_MS = 1000;
const STARTED_AT_ONCE = 4;
/** The mean rest between a session's turns, for each session that shares the cores. */
const REST_MS_PER_SESSION = 400;

/** A call to a service that is killed meanwhile gets no answer for most of a minute. */
const impatiently = () => ({ signal: AbortSignal.timeout(15_000) });

export interface Desk extends Pick<SessionRecord, 'id' | 'name' | 'sent' | 'resumes'> {
  machine: MachineName;
  number: number;
  dice: Dice;
  /** A list that was asked for before this time may not show what was last done to the session. */
  actedAtMs: number;
  dueAtMs: number;
}

/** The user of every session: sends prompts, allows commands, and resumes a session that is gone. */
export class Prompter {
  readonly desks: Desk[] = [];

  constructor(
    private readonly world: World,
    private readonly seed: number,
  ) {}

  /** Spreads sessions over the machines and the engines, and sees each through its first turn. */
  async start(count: number): Promise<void> {
    const { client, machines } = this.world;
    for (let number = 0; number < count; number++) {
      const { name: machine, host, project: cwd } = machines[MACHINES[number % MACHINES.length]];
      const engine = AGENTS[number % AGENTS.length];
      const name = `${engine}-${number}`;
      const { id } = await client.sessions.start.mutate({
        engine,
        name,
        cwd,
        machine: host?.name,
        args: AGENT_ARGS[engine],
      });
      const dice = new Dice(this.seed, name);
      const desk = { id, name, machine, number, sent: [], resumes: 0, dice, actedAtMs: 0, dueAtMs: 0 };
      this.desks.push(desk);
      await this.#send(desk);
      if (this.desks.length % STARTED_AT_ONCE === 0) await this.settle();
    }
    await this.settle();
  }

  async work(until: AbortSignal): Promise<void> {
    const restMs = this.desks.length * REST_MS_PER_SESSION;
    const sending: Promise<void>[] = [];
    for (const desk of this.desks) desk.dueAtMs = performance.now() + desk.dice.between(0, restMs);
    while (!until.aborted) {
      for (const desk of await this.#attend().catch(() => [])) {
        if (performance.now() < desk.dueAtMs) continue;
        desk.dueAtMs = performance.now() + desk.dice.between(0, 2 * restMs);
        sending.push(this.#send(desk, until));
        sending.at(-1)?.catch(() => {});
      }
      await sleep(LOOK_EVERY_MS);
    }
    await Promise.all(sending);
  }

  /** Gives each session one more prompt, and returns their ids. */
  async lastRound(): Promise<string[]> {
    await this.settle();
    for (const [index, desk] of this.desks.entries()) {
      await this.#send(desk);
      if ((index + 1) % (2 * STARTED_AT_ONCE) === 0) await this.settle();
    }
    await this.settle();
    return this.desks.map(({ sent }) => sent[sent.length - 1].promptId);
  }

  async settle(): Promise<void> {
    await insist('every session is idle', async () => {
      const idle = await this.#attend();
      const busy = this.desks.filter((desk) => !idle.includes(desk));
      if (busy.length > 0) throw new Error(`not ${busy.map(({ name }) => name).join(', ')}`);
      return true;
    });
  }

  /** Looks at the list once, deals with what needs the user, and returns the sessions that are ready for a prompt. */
  async #attend(): Promise<Desk[]> {
    const askedAtMs = performance.now();
    const { sessions } = await this.world.client.sessions.list.query(undefined, impatiently());
    return this.desks.filter((desk) => {
      const row = sessions.find(({ id }) => id === desk.id);
      if (!row || row.stale || askedAtMs < desk.actedAtMs) return false;
      if (row.question || (row.state === 'gone' && !row.restoring))
        this.#act(desk, this.#help(desk, row)).catch(() => {});
      return row.state === 'idle' && row.queuedPrompts === 0;
    });
  }

  async #help(desk: Desk, { id: session, question }: SessionView): Promise<void> {
    const { sessions } = this.world.client;
    if (question) {
      await sessions.answer.mutate({ session, questionId: question.questionId, answers: [{ options: [0] }] });
    } else {
      await sessions.resume.mutate({ session });
      desk.resumes++;
    }
  }

  /** Repeats the call under one key until it is accepted, as a careful script would. Without `calm`, there are no faults and the turn is short. */
  #send(desk: Desk, calm?: AbortSignal): Promise<void> {
    const { client, deck } = this.world;
    const { id: session, name, number, dice, sent } = desk;
    const cue = `job${number}n${sent.length}x`;
    const thinking = new Gate();
    const thinkMs = calm ? dice.between(0, 4000) : 0;
    void thinking.reached.then(() => sleep(thinkMs)).then(thinking.open);
    const command: Reply[] = calm && dice.between(1, 4) === 1 ? [{ run: `touch ${cue}.txt` }] : [];
    deck.model.scriptFor(cue, [...command, { say: `Finished ${cue}.`, after: thinking }]);
    const send = async (): Promise<number> => {
      const input = { session, text: `Please do ${cue} now`, idempotencyKey: cue };
      const { promptId } = await client.sessions.send.mutate(input, impatiently()).catch(async (error: unknown) => {
        const row = await client.sessions.show.query({ session }, impatiently());
        if (row.state === 'gone' && !row.restoring) await this.#help(desk, row);
        throw error;
      });
      return sent.push({ cue, promptId });
    };
    return this.#act(desk, insist(`${name} accepts ${cue}`, send, calm));
  }

  async #act(desk: Desk, action: Promise<unknown>): Promise<void> {
    desk.actedAtMs = Number.POSITIVE_INFINITY;
    await action.finally(() => {
      desk.actedAtMs = performance.now();
    });
  }
}
