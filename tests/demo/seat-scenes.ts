import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '#shared/contract/seats.ts';
import { addAccount, addRoute, type Route, seatArguments } from '#tests/rig/authority.ts';
import type { Deck } from '#tests/rig/deck.ts';
import { eventually } from '#tests/rig/listeners.ts';
import { Gate, type Reply } from '#tests/rig/model/script.ts';
import type { SshHost } from '#tests/rig/ssh-host.ts';
import { addPastUsage, type PastUsage } from './past-usage.ts';

const USERS = [
  { route: 'team', account: 'work', model: 'claude-opus', requestsAnHour: 30 },
  { route: 'reviews', account: 'openai', model: 'gpt-codex', requestsAnHour: 14 },
  { route: 'nightly', account: 'spare', model: 'claude-sonnet', requestsAnHour: 8 },
];

/** Gives the authority accounts, routes, grants and a made-up month of usage. Returns a route for seats. */
export async function fillAuthority(deck: Deck): Promise<Route> {
  await addAccount(deck, 'work', 'claude');
  await addAccount(deck, 'spare', 'claude');
  await addAccount(deck, 'openai', 'codex');
  const team = await addRoute(deck, 'team', 'claude', 'work', 'spare');
  await addRoute(deck, 'nightly', 'claude', 'spare');
  await addRoute(deck, 'reviews', 'codex', 'openai');
  await addRoute(deck, 'laptop', 'codex');
  await deck.client.authority.mintGrant.mutate({ route: 'reviews', ttlSeconds: 8 * 3600, models: ['gpt-codex'] });
  addPastUsage(deck, Array.from({ length: 30 * 24 }, (_, index) => madeUpHour(index + 1)).flat());
  return team;
}

function madeUpHour(hoursAgo: number): PastUsage[] {
  return USERS.map(({ requestsAnHour, ...names }, user) => {
    const daily = 1.15 + Math.cos(((hoursAgo - 5 - 4 * user) / 24) * 2 * Math.PI);
    const uneven = 1 + 0.35 * Math.sin(hoursAgo * 2.3 + user) + 0.4 * Math.sin(hoursAgo / 27);
    const requests = Math.ceil(requestsAnHour * daily * uneven);
    const tokens = { input: 900 * requests, cacheRead: 21_000 * requests, cacheWrite: 1700 * requests };
    const estimated = Number(user === 0 && hoursAgo % 170 === 7);
    return { ...names, ...tokens, output: 640 * requests, hoursAgo, requests, estimated };
  });
}

/** Runs seats on two hosts that have agents, and switches `doomed` off under its own. */
export async function playSeats(
  deck: Deck,
  route: Route,
  host: SshHost,
  doomed: SshHost,
): Promise<Record<'done' | 'running' | 'lost', string>> {
  const repo = join(deck.folder, 'shop', 'handbook');
  writeFileSync(join(repo, '.env'), 'PORT=3000\n');
  const start = async ({ name }: SshHost, prompt: string, replies: Reply[]): Promise<string> => {
    const task = ['--prompt', deck.model.scriptFor(prompt, replies), '--repo', repo, '--max-tokens', '20000'];
    const { run_id: id } = await deck.json(...(await seatArguments(deck, name, route)), ...task, '--detach');
    return id;
  };
  const ending = (id: string): Promise<RunView> =>
    eventually(`${id} ends`, async () => {
      const run = await deck.client.seats.show.query({ id });
      return run.endedAt !== null && run;
    });
  const held = async (on: SshHost, prompt: string): Promise<string> => {
    const after = new Gate();
    const id = await start(on, prompt, [
      { preface: 'First, what is here.', run: 'ls' },
      { say: 'Done.', after },
    ]);
    await after.reached;
    return id;
  };

  await deck.ok(...(await seatArguments(deck, host.name, route)), '--authority-probe-only');
  const done = await start(host, 'Write the missing page on deploying.', [
    { preface: "I'll see what links to it.", run: 'grep -n deploy setup.md' },
    { preface: 'The setup page expects `deploy.md`.', run: "echo '# Deploying' >deploy.md" },
    {
      say: 'I wrote `deploy.md`, so the link in `setup.md` now works.\n\nThe link to **backups** still leads nowhere.',
    },
  ]);
  await ending(done);
  const lost = await held(doomed, 'Check every code sample in the handbook.');
  await doomed.powerOff();
  await ending(lost);
  return { done, lost, running: await held(host, 'Translate the setup page into German.') };
}
