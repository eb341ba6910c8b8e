import { posix } from 'node:path';
import type { HostView } from '#shared/contract/fleet.ts';
import { describeWork, hasWork } from '#shared/contract/fleet-text.ts';
import type { MachineRow } from '#shared/contract/overview.ts';
import type { Risk, Skipped, Summary, WorktreeView } from '#shared/contract/wip.ts';
import { worktreeIdOf } from '../snapshot/checkout.ts';
import type { Catalog } from '../store/catalog.ts';
import type { MirrorRecord, WorktreeRecord } from '../store/schema.ts';
import { originOfHost } from './hosts.ts';

const NAMED_SKIPS = 3;

/** A rescue from a host vouches for as long as a watched repository goes between snapshots. */
const RESCUE_HOLDS_MS = 60_000;

interface Reach {
  /** The hub first. */
  machines: MachineRow[];
  /** By machine, why its work could not be fetched. */
  problems: Map<string, string>;
}

export interface Fleet extends Reach {
  hosts: HostView[];
  mirrors: MirrorRecord[];
}

export function viewWorktree(catalog: Catalog, worktree: WorktreeRecord, fleet: Reach): WorktreeView {
  const { id, machine, machineName, path, watched, sessions, awaited } = worktree;
  const problem = whyUnknown(worktree, fleet);
  const newest = catalog.newest(id);
  const copy = catalog.newestCopy(id);
  const offMachine = copy ? { at: copy.at, isCurrent: copy.seq === newest?.seq && !awaited && !problem } : null;
  return {
    id,
    machine,
    machineName,
    path,
    watched,
    sessions,
    problem,
    newest: newest ? catalog.view(newest) : null,
    offMachine,
  };
}

/** All work that exists on one disk only, as far as the hub can know. The oldest comes first. */
export function findRisks(catalog: Catalog, fleet: Fleet): Risk[] {
  const worktrees = catalog.worktrees();
  const risks = [
    ...worktrees.flatMap((worktree) => risksOf(worktree, catalog, fleet)),
    ...fleet.hosts.flatMap((host) => unwatchedOn(host, worktrees)),
  ];
  return risks.sort((a, b) => a.since.localeCompare(b.since));
}

function isActive({ watched, sessions }: WorktreeRecord): boolean {
  return watched || sessions.length > 0;
}

/** Why the worktree may have changed since the last snapshot that the hub knows of. */
function whyUnknown(worktree: WorktreeRecord, { machines, problems }: Reach): string | null {
  const machine = machines.find(({ id }) => id === worktree.machine);
  if (!machine || !isActive(worktree)) return null;
  if (machine.problem) return `${machine.name} is cut off: ${machine.problem}`;
  if (worktree.problem) return `snapshots fail: ${worktree.problem}`;
  return problems.has(machine.id) ? `copying from ${machine.name} fails: ${problems.get(machine.id)}` : null;
}

function risksOf(worktree: WorktreeRecord, catalog: Catalog, fleet: Fleet): Risk[] {
  const { id, machineName, path, checkedAt, awaited } = worktree;
  const machine = fleet.machines.find((candidate) => candidate.id === worktree.machine);
  const risks: Risk[] = [];
  const add = (since: string, what: string, reason: string): unknown =>
    risks.push({ machineName, path, worktreeId: id, since, what, reason });

  const newest = awaited?.summary ?? catalog.newest(id)?.summary;
  const since = awaited?.since ?? catalog.since(id, ['changedFiles', 'unpushedCommits'], catalog.newestCopy(id)?.seq);
  if (newest && since && hasWork(newest)) add(since, describeWork(newest), whyUncopied(worktree, fleet));
  if (!machine || !isActive(worktree)) return risks;

  const problem = whyUnknown(worktree, fleet);
  if (problem) add(checkedAt, 'any change since its last snapshot', problem);
  const skipped = newest ? unsavedOf(newest, catalog) : [];
  const count = newest ? newest.skippedFiles - newest.skipped.length + skipped.length : 0;
  if (count > 0) {
    const named = skipped.slice(0, NAMED_SKIPS).map((file) => `${file.path}: ${file.reason}`);
    const more = count > named.length ? [`${count - named.length} more`] : [];
    add(catalog.since(id, ['skippedFiles']) ?? checkedAt, `${count} skipped`, [...named, ...more].join('; '));
  }
  return risks;
}

/** What a snapshot skipped, but for the checkouts inside it that have snapshots of their own, such as an agent's worktree. */
export function unsavedOf({ machine, path, skipped }: Summary, catalog: Catalog): Skipped[] {
  return skipped.filter((file) => {
    const inner = catalog.worktree(worktreeIdOf(machine, posix.join(path, file.path).replace(/\/$/, '')));
    return !(inner && inner.path !== path && isActive(inner));
  });
}

function whyUncopied({ machine, mayCopy }: WorktreeRecord, { machines, mirrors, problems }: Fleet): string {
  if (!mayCopy) return 'its repository has overdeck.vault set to false.';
  if (machine !== machines[0]?.id) return problems.get(machine) ?? 'it has not reached the hub yet.';
  if (mirrors.length === 0) return "the hub's work has no second place. `odctl wip vault add HOST` gives it one.";
  return mirrors
    .map(({ name, problem }) =>
      problem ? `the vault on ${name} fails: ${problem}` : `it has not reached ${name} yet.`,
    )
    .join(' ');
}

/** What the fleet's probes found under a host's roots, and nothing takes snapshots of. */
function unwatchedOn({ name, machine, repositories, probedAt }: HostView, worktrees: WorktreeRecord[]): Risk[] {
  return repositories.flatMap((repository) => {
    const { path } = repository;
    const known = worktrees.filter(
      (worktree) => worktree.path === path && [machine?.id, originOfHost(name)].includes(worktree.machine),
    );
    const lastChecked = known
      .map(({ checkedAt }) => checkedAt)
      .sort()
      .at(-1);
    if (known.some(isActive) || Date.now() - Date.parse(lastChecked ?? '') < RESCUE_HOLDS_MS) return [];
    const command = machine ? `wip watch DIR --machine ${name}` : `wip snapshot DIR --host ${name}`;
    const reason = `${lastChecked ? 'nothing has watched it since its last snapshot' : 'it has no snapshot'}. Run \`odctl ${command}\`.`;
    const since = lastChecked ?? repository.since ?? probedAt ?? '';
    return { machineName: name, path, worktreeId: known[0]?.id ?? null, since, what: describeWork(repository), reason };
  });
}
