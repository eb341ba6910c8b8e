import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitForState } from '#clients/sdk/index.ts';
import { listProcesses } from '#services/supervisor/status-file.ts';
import { AGENTS } from '#tests/rig/agents.ts';
import { Deck } from '#tests/rig/deck.ts';
import { ODCTL } from '#tests/rig/paths.ts';
import { type Figure, medians, megabytes, ms, timeNode } from './measure.ts';
import { startStandIns } from './stand-ins.ts';

const SESSIONS = 200;
const REAL_SESSIONS = 10;
/** V8 compacts its heap once, some 20 s after a burst of work. That is a cost of the launches, and not of idling. */
const SETTLE_MS = 45_000;
const MEASURE_MS = 60_000;
const MS_PER_TICK = 10;

export async function benchIdle(): Promise<Figure[]> {
  const deck = await (await Deck.create()).up();
  try {
    const { client } = deck;
    for (let count = 0; count < REAL_SESSIONS; count++) {
      await deck.start(AGENTS[count % AGENTS.length], `real-${count}`, '--prompt', 'hello');
      await waitForState(client, `real-${count}`, ['idle']);
    }
    await startStandIns(deck, SESSIONS - REAL_SESSIONS);
    await sleep(SETTLE_MS);
    const { sessions } = await client.sessions.list.query();
    if (sessions.filter(({ state, lastTurn }) => state === 'idle' && lastTurn).length !== SESSIONS)
      throw new Error('not every session is idle after a turn');

    const pids = [
      ...listProcesses(deck.home).map(({ pid }) => pid ?? 0),
      Number(deck.tmux('display-message', '-p', '#{pid}')),
    ];
    const before = cpuMs(pids);
    await sleep(MEASURE_MS);
    const cpuPercent = (100 * (cpuMs(pids) - before)) / MEASURE_MS;
    const memory = pids.reduce((sum, pid) => sum + megabytes(pid, 'VmRSS'), 0);

    const [ls = 0, node = 0] = await medians(
      40,
      () => timeNode([ODCTL, 'session', 'ls'], deck.env),
      () => timeNode(['-e', '0'], deck.env),
    );
    return [
      {
        what: `${SESSIONS} idle sessions: CPU`,
        ours: `${cpuPercent.toFixed(2)}% of a core`,
        target: { value: cpuPercent, max: 1, unit: '%' },
      },
      {
        what: `${SESSIONS} idle sessions: memory`,
        ours: `${memory.toFixed(0)} MB`,
        target: { value: memory, max: 250, unit: ' MB' },
      },
      {
        what: `session ls, ${SESSIONS} sessions`,
        ours: ms(ls),
        peer: `${ms(node)} (node -e 0)`,
        target: { value: ls / node, max: 4, unit: 'x' },
      },
    ];
  } finally {
    await deck.dispose();
  }
}

/** User and system time of these processes, with that of the children they have run, such as tmux clients. */
function cpuMs(pids: number[]): number {
  const fields = pids.flatMap(
    (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ').slice(11, 15) ?? [],
  );
  return MS_PER_TICK * fields.reduce((sum, ticks) => sum + Number(ticks), 0);
}
