import { describe, expect, test } from 'vitest';
import { LIMITS } from '#shared/contract/limits.ts';
import { type Contender, rank } from './rank.ts';

const HOUR_MS = 3_600_000;

function agent(name: string, prompts: string[] = [], rest: Partial<Contender> = {}): Contender {
  return {
    id: `${rest.machineName ?? 'desk'}/${name}`,
    name,
    machine: 'm1',
    machineName: 'desk',
    engine: 'claude',
    cwd: `/home/dev/src/${name}`,
    branch: 'main',
    isAvailable: true,
    prompts: prompts.map((text) => ({ text, ageMs: HOUR_MS })),
    quietMs: HOUR_MS,
    ...rest,
  };
}

const SHOP = [
  agent('api', ['Add rate limiting to the orders endpoint', 'Return 404 for a missing product, and add a test']),
  agent('frontend', ['Make the checkout button sticky on mobile', 'Add a dark theme to the settings page'], {
    engine: 'codex',
  }),
  agent('billingService', ['Fix the rounding of invoice totals', 'Retry failed Stripe webhooks'], {
    branch: 'feat/vat-refunds',
  }),
  agent('docs', ['Write a quickstart for the orders endpoint'], { cwd: '/home/dev/src/handbook' }),
  agent('trainer', [], { isAvailable: false }),
];
const NAMESAKES = [
  agent('api', ['Paginate the customer list']),
  agent('api-2', ['Upgrade Postgres and rewrite the migrations'], { cwd: '/home/dev/src/api' }),
  agent('auth-api', ['Rotate the signing keys', 'Expire refresh tokens after a week']),
  agent('café', ['Traduire le menu en français']),
  agent('fix-login', ['The session cookie is lost in Safari']),
  agent('search', ['Reindex nightly']),
  agent('tests', ['Speed up the suite']),
  agent('etl', ['Load the parquet files'], { machineName: 'gpu' }),
  agent('etl', ['Backfill last year']),
];

/** A task, and the one agent that it may be sent to without asking. Null where it must ask. The labels are a model's. */
type Case = [task: string, meant: string | null];

const CLEAR: [Contender[], Case[]][] = [
  [
    SHOP,
    [
      ['Tell frontend to call the api with the new invoice totals', 'frontend'],
      ['hey, can you ask the billing agent why the checkout button is slow', 'billingService'],
      ['Docs, explain rate limiting', 'docs'],
      ['tell the front end to show a spinner', 'frontend'],
      ['tell a p i to log every request', 'api'],
      ['A.P.I., log every request', 'api'],
      ['@docs proofread everything', 'docs'],
      ['tell codex to upgrade react', 'frontend'],
      ['/goal tell docs to finish the glossary', 'docs'],
      ['add pagination to the API', 'api'],
      ['the front end should show a spinner while results are loading', 'frontend'],
      ['log slow queries with their duration and caller in the api', 'api'],
      ['billing is charging people twice', 'billingService'],
      ['the invoices are rounded wrongly', 'billingService'],
      ['stripe webhook retries never stop', 'billingService'],
      ['the checkout button overlaps on mobile', 'frontend'],
      ['raise the rate limit', 'api'],
      ['finish the VAT refunds', 'billingService'],
      ['proofread the handbook', 'docs'],
    ],
  ],
  [
    NAMESAKES,
    [
      ['tell api two to stop', 'api-2'],
      ['tell api to stop', 'api'],
      ['search is slow for long queries with typos', 'search'],
      ['add logging to the auth api', 'auth-api'],
      ['refresh tokens expire too early', 'auth-api'],
      ['CAFE: add a dessert', 'café'],
      ['tell etl on gpu to start over', 'gpu/etl'],
      ['the safari cookie bug is back', 'fix-login'],
    ],
  ],
];

const DOUBTFUL: [Contender[], Case[]][] = [
  [
    SHOP,
    [
      ['fix the failing tests', null],
      ['yes', null],
      ['try again', null],
      ['?!', null],
      ['upgrade node', null],
      ['the orders endpoint is wrong', null],
      ['make the frontend use the new api', null],
      ['api, frontend and docs all need the new logo', null],
      ['tell api and docs to pull', null],
      ['tell payments to fix the api', null],
      ['tell trainer to fix the rate limit', null],
      ['the trainer hits the rate limit', null],
      ["don't touch the frontend", null],
      ['validate emails like the api does', 'frontend'],
      ['call the api from the settings page', 'frontend'],
      ['add a toggle that saves its state through the api', 'frontend'],
      ['document the rate limiting', 'docs'],
      ['write a guide to invoice rounding', 'docs'],
      ['show invoice totals on the checkout page', 'frontend'],
      ['the api docs are out of date', 'docs'],
      ['add a page that lists the products', 'frontend'],
      ['tell me why the frontend is slow', 'frontend'],
    ],
  ],
  [
    NAMESAKES,
    [
      ['fix the api', null],
      ['tell etl to start over', null],
      ['fix it', null],
      ['add a search bar', null],
      ['search the logs', null],
      ['search for unused variables and remove them', null],
      ['add tests for the signing keys', 'auth-api'],
      ['retry 2 times in the api', null],
      ['fix the customer list', 'api'],
    ],
  ],
];

function sentTo(task: string, agents: Contender[]): string | null {
  const { sure, candidates } = rank(task, agents);
  return sure ? (candidates[0]?.id.replace('desk/', '') ?? 'nobody') : null;
}

describe.each(CLEAR)('a clear task is sent to the agent that is meant (deck %#)', (agents, cases) => {
  test.each(cases)('%s', (task, meant) => {
    expect([sentTo(task, agents), sentTo(task, agents.toReversed())]).toEqual([meant, meant]);
  });
});

describe.each(DOUBTFUL)('a doubtful task is never sent to the wrong agent (deck %#)', (agents, cases) => {
  test.each(cases)('%s', (task, meant) => {
    expect([null, meant]).toContain(sentTo(task, agents));
  });
});

test('candidates come best first, with reasons, and are few and available', () => {
  const { candidates } = rank('the billing refunds round invoices wrongly', SHOP);
  expect(candidates[0]?.reasons).toEqual([
    'its name has "billing"',
    'its branch has "refunds"',
    'recently asked about "round", "invoices"',
  ]);
  expect(rank('trainer', SHOP).candidates.map(({ name }) => name)).not.toContain('trainer');
  expect(rank('anything', NAMESAKES).candidates).toHaveLength(LIMITS.bossCandidates);
});

test('a lone agent wins, unless the task addresses a session that cannot take it', () => {
  const agents = [agent('api'), agent('trainer', [], { isAvailable: false })];
  expect(sentTo('tell payments to do something', agents)).toBe('api');
  expect(sentTo('tell trainer to stop', agents)).toBeNull();
  expect(rank('anything', agents.slice(1))).toEqual({ sure: false, candidates: [] });
});

test('only an evident follow-up goes to the agent that was just prompted, and only while the others are quiet', () => {
  const recent = agent('web', [], { prompts: [{ text: 'Bump the version', ageMs: 20_000 }], quietMs: 5000 });
  expect(sentTo('OK, commit that', [agent('api'), recent])).toBe('web');
  expect(sentTo('OK, commit that', [agent('api', [], { quietMs: 0 }), recent])).toBeNull();
  expect(rank('upgrade node', [agent('api'), recent])).toMatchObject({
    sure: false,
    candidates: [{ name: 'web', reasons: ['prompted just now'] }, { name: 'api' }],
  });
});

test("prompts alone decide nothing while some agent's are unknown", () => {
  const agents = [...SHOP, agent('ledger', [], { prompts: null })];
  expect(sentTo('the invoices are rounded wrongly', agents)).toBeNull();
  expect(sentTo('tell ledger to stop', agents)).toBe('ledger');
});
