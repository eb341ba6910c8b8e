import { messageOf, OverdeckError, toOverdeckError } from '#shared/contract/errors.ts';
import { cutOff, findMachine, splitAddress } from '#shared/contract/machines.ts';
import type { MachineRow } from '#shared/contract/overview.ts';
import { type Traveller, travellerSchema } from '#shared/contract/traveller.ts';
import type { Skipped } from '#shared/contract/wip.ts';
import { age } from '#shared/time/age.ts';
import type { Peers } from '../peers.ts';
import { type ConversationRecord, placements, type SnapshotRecord } from '../store/schema.ts';
import type { Vault } from '../vault/vault.ts';
import type { Collector } from './collector.ts';
import { deliver } from './delivery.ts';

export interface MoveRequest {
  session: string;
  machine: string;
  force: boolean;
  cwd?: string;
  env: Record<string, string>;
}

export interface Moved {
  id: string;
  name: string;
  machine: string;
  machineName: string;
  from: string;
  cwd: string;
  epoch: number;
  snapshotId: string;
  /** With `force`, when the copy that it goes on from was made. */
  copiedAt: string | null;
  skipped: Skipped[];
  /** The names of its `--env` variables that it no longer has. */
  droppedEnv: string[];
}

/** Where a session is. If that machine cannot be asked, `isRunning` is null and the rest is from the last copy. */
interface Source {
  machine: MachineRow;
  traveller: Traveller;
  isRunning: boolean | null;
}

interface Luggage {
  conversation: ConversationRecord;
  snapshot: SnapshotRecord;
}

/**
 * Moves sessions between machines. A session's placement is the one commit point: until it names the new machine, the
 * session is whole on the old one. Wherever else it turns up, after a crash or a cut, `fence` retires it.
 */
export class Mover {
  readonly #moving = new Set<string>();

  constructor(private readonly parts: { vault: Vault; peers: Peers; collector: Pick<Collector, 'collect'> }) {}

  /** The machine of each session that has been moved, by session id. */
  placements(): Record<string, string> {
    const rows = this.parts.vault.catalog.store.db.select().from(placements).all();
    return Object.fromEntries(rows.map(({ sessionId, machine }) => [sessionId, machine]));
  }

  async fence(machine: MachineRow): Promise<void> {
    const { peers } = this.parts;
    if (Object.keys(this.placements()).length === 0) return;
    for (const { traveller } of await peers.sessions(machine.id).whereabouts.query({})) {
      const { id, epoch } = traveller;
      const movedTo = this.placements()[id] ?? machine.id;
      if (movedTo !== machine.id && !this.#moving.has(id))
        await peers.keeper(machine.id).retire.mutate({ id, epoch, movedTo });
    }
  }

  async move(request: MoveRequest): Promise<Moved> {
    const { peers } = this.parts;
    const target = await peers.machine(request.machine);
    await this.fence(target);
    const source = await this.#find(request.session);
    const { id, name } = source.traveller;
    if (source.machine.id === target.id) throw new OverdeckError('CONFLICT', `${name} is on ${target.name} already.`);
    if (this.#moving.has(id)) throw new OverdeckError('CONFLICT', `${name} is being moved already.`);
    this.#moving.add(id);
    try {
      return await this.#carry(source, target, request);
    } finally {
      this.#moving.delete(id);
      // The old copy after a move, and after a failure any half-made new one. A machine that is away is fenced when it links.
      for (const machine of await peers.machines())
        if ([source.machine.id, target.id].includes(machine.id) && !machine.problem)
          await this.fence(machine).catch(() => {});
    }
  }

  async #carry(source: Source, target: MachineRow, { force, cwd, env }: MoveRequest): Promise<Moved> {
    const { vault, peers } = this.parts;
    const { machine: from, traveller, isRunning } = source;
    const { id, name } = traveller;
    await peers.sessions(target.id).roomFor.query({ traveller, env });
    // Whatever can go wrong without stopping the agent goes wrong here, and most of the bytes travel here.
    let luggage = isRunning === null ? this.#lastCopy(source) : await this.#freshCopy(source);
    if (isRunning === null && !force)
      throw new OverdeckError(
        'UNAVAILABLE',
        `${cutOff(from).message} With --force, ${name} goes on from its copy of ${age(luggage.conversation.savedAt)} ago.`,
      );

    const epoch = traveller.epoch + 1;
    this.#place(id, from.id, traveller.epoch);
    let folder: string;
    try {
      if (isRunning !== null) {
        await peers.sessions(from.id).stop.mutate({ session: id });
        luggage = await this.#freshCopy(source);
        await peers.machines([from.id]);
      }
      const { snapshot, conversation } = luggage;
      const keeper = peers.keeper(target.id);
      const transfer = await deliver(keeper, vault.repository(snapshot.repository), [
        snapshot.commit,
        conversation.commit,
      ]);
      const copy = { ...conversation.copy, traveller: { ...conversation.copy.traveller, epoch } };
      folder = await keeper.admit.mutate({
        transfer,
        snapshot: snapshot.commit,
        conversation: { commit: conversation.commit, copy },
        cwd,
        env,
      });
    } catch (error) {
      const resumed =
        isRunning &&
        (await peers
          .sessions(from.id)
          .resume.mutate({ session: id })
          .then(
            () => true,
            () => false,
          ));
      const state =
        isRunning && !resumed
          ? `is stopped on ${from.name}, where \`odctl session resume\` continues it`
          : `stays on ${from.name}`;
      throw new OverdeckError(
        'FAILED',
        `could not move ${name} to ${target.name}: ${messageOf(error).replace(/\.?$/, '.')} It ${state}.`,
      );
    }

    this.#place(id, target.id, epoch);
    await peers
      .sessions(target.id)
      .arrive.mutate({ session: id, from: from.name })
      .catch(() => {});
    // It has a copy under its new machine before the old one's is dropped.
    await this.#freshCopy({ machine: target, traveller, isRunning: true }).catch(() => {});
    await peers.machines([target.id]);
    return {
      ...{ id, name, epoch, machine: target.id, machineName: target.name, from: from.name, cwd: folder },
      snapshotId: luggage.snapshot.id,
      copiedAt: isRunning === null ? luggage.conversation.savedAt : null,
      skipped: luggage.snapshot.summary.skipped,
      droppedEnv: traveller.envNames.filter((variable) => !Object.hasOwn(env, variable)),
    };
  }

  #place(sessionId: string, machine: string, epoch: number): void {
    const { db } = this.parts.vault.catalog.store;
    db.insert(placements)
      .values({ sessionId, machine, epoch })
      .onConflictDoUpdate({ target: placements.sessionId, set: { machine, epoch } })
      .run();
  }

  async #freshCopy(source: Source): Promise<Luggage> {
    const { peers, collector } = this.parts;
    const saved = await peers
      .keeper(source.machine.id)
      .saveSession.mutate({ session: source.traveller.id, reason: 'move' });
    await collector.collect(source.machine.id);
    const luggage = this.#lastCopy(source);
    if (luggage.snapshot.seq >= saved.seq) return luggage;
    throw new OverdeckError(
      'UNAVAILABLE',
      `the newest snapshot of ${saved.path} did not reach the hub. See \`odctl wip at-risk\`.`,
    );
  }

  #lastCopy({ machine, traveller }: Source): Luggage {
    const { catalog } = this.parts.vault;
    const [conversation] = catalog
      .conversations(traveller.id)
      .filter(({ copy }) => copy.machine === machine.id)
      .sort((a, b) => b.savedAt.localeCompare(a.savedAt));
    const snapshot = conversation && catalog.newest(conversation.copy.worktreeId);
    if (
      conversation &&
      snapshot?.repository === conversation.repository &&
      catalog.worktree(snapshot.worktreeId)?.mayCopy
    )
      return { conversation, snapshot };
    throw new OverdeckError(
      'NOT_FOUND',
      `the hub has no copy of ${traveller.name} that may travel. Its repository may have overdeck.vault or overdeck.transcripts set to false.`,
    );
  }

  /** Among the sessions of the machines that answer, and the copies from those that do not. */
  async #find(address: string): Promise<Source> {
    const { vault, peers } = this.parts;
    const { machine: named, session } = splitAddress(address);
    const fleet = await peers.machines();
    const copies = vault.catalog.conversations();
    const lost = vault.catalog
      .worktrees()
      .flatMap(({ machine: id, machineName: name }) =>
        fleet.some((machine) => machine.id === id) ? [] : { id, name, problem: 'it is not in this fleet.' },
      );
    const all = [...fleet, ...new Map(lost.map((machine) => [machine.id, machine])).values()];
    const onMachine = async (machine: MachineRow): Promise<Source[]> => {
      const fromCopies = (problem: string): Source[] =>
        copies.flatMap(({ copy }) =>
          copy.machine === machine.id
            ? { machine: { ...machine, problem }, traveller: copy.traveller, isRunning: null }
            : [],
        );
      if (machine.problem) return fromCopies(machine.problem);
      try {
        const found = await peers.sessions(machine.id).whereabouts.query({});
        return found.map(({ traveller, isRunning }) => ({
          machine,
          traveller: travellerSchema.parse(traveller),
          isRunning,
        }));
      } catch (error) {
        return fromCopies(toOverdeckError(error).message);
      }
    };
    const placed = this.placements();
    const matches = (await Promise.all((named ? [findMachine(all, named)] : all).map(onMachine)))
      .flat()
      .filter(
        ({ machine, traveller: { id, name } }) =>
          (id === session || name === session) && (placed[id] ?? machine.id) === machine.id,
      );
    // A session that is alive outranks an old copy of the same name.
    const live = matches.filter(({ machine }) => fleet.some(({ id }) => id === machine.id));
    const [match, ...others] = live.length > 0 ? live : matches;
    if (!match)
      throw new OverdeckError(
        'NOT_FOUND',
        `there is no session "${address}" on a machine that answers, and the hub has no copy of one.`,
      );
    if (
      others.every(({ machine, traveller }) => machine.id === match.machine.id && traveller.id === match.traveller.id)
    )
      return match;
    const choices = [match, ...others].map(({ machine, traveller }) => `${machine.id}/${traveller.id}`);
    throw new OverdeckError('CONFLICT', `several sessions are called ${session}. Say which: ${choices.join(' or ')}.`);
  }
}
