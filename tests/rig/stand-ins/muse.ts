import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REPLY_USAGE } from '../model/script.ts';
import { type Conversation, QUESTION, RULE, type StandIn, tickMs } from './stand-in.ts';

const USAGE = {
  input_tokens: REPLY_USAGE.input + REPLY_USAGE.cacheRead + REPLY_USAGE.cacheWrite,
  output_tokens: REPLY_USAGE.output,
  cached_tokens: REPLY_USAGE.cacheRead,
  cache_write_tokens: REPLY_USAGE.cacheWrite,
};

export class MuseConversation implements Conversation {
  readonly id: string;
  readonly path: string;
  #sequence = 0;

  constructor({ env, cwd, id }: Parameters<StandIn['open']>[0]) {
    this.id = id ?? randomUUID();
    this.path = join(env.HOME ?? '', '.local/share/muse/sessions/2026/01/01', this.id, 'session.jsonl');
    mkdirSync(dirname(this.path), { recursive: true });
    if (!id) this.add({ kind: 'metadata', record: { workspace_root: cwd } });
  }

  add(payload: object): void {
    const record = { sequence: ++this.#sequence, recorded_at: tickMs() * 1000, payload };
    appendFileSync(this.path, `${JSON.stringify(record)}\n`);
  }

  claim(): void {
    this.add({ kind: 'route_facts', record: { pid: process.pid } });
  }

  prompt(prompt: string): void {
    this.#run('started', { prompt });
    this.add({ kind: 'task', event: { kind: 'started' } });
  }

  call(id: string, command: string, name = 'bash'): void {
    this.#run('assistant_tool_calls_committed', {
      tool_calls: [{ call_id: id, name, args: JSON.stringify({ command }) }],
    });
  }

  result(id: string, ok: boolean, text = ok ? '{"exit_code":0,"output":""}' : 'tool denied: the user refused'): void {
    this.#run('tool_result_batch_committed', { results: [{ tool_call_id: id, text }] });
  }

  reply(text: string): void {
    this.#run('model_completed', { model: 'sample-1', usage: USAGE });
    this.#run('assistant_message_committed', { text });
    this.#run('terminal', { terminal: 'completed', reason: null });
  }

  interrupt(): void {
    this.#run('terminal', { terminal: 'cancelled' });
  }

  fail(reason: string): void {
    this.#run('terminal', { terminal: 'failed', reason });
  }

  /** Nothing waits for it, so only the end of the turn ends it. */
  delegate(task: string): void {
    this.call('delegation', task, 'subagent_spawn');
    this.result('delegation', true, JSON.stringify({ status: 'accepted', subagent_id: 'child' }));
  }

  compact(): void {
    this.#run('context_compaction_installed', {
      replacement: { kind: 'summary_text', text: 'Earlier turns, in short.' },
    });
  }

  close(): void {}

  #run(kind: string, fields: object): void {
    this.add({ kind: 'run', event: { kind, ...fields } });
  }
}

const FOOTER = [RULE, '  sample-1 · high · project'];
const box = (draft: string): string[] => [`── Voice input (⌥ + v to start) ${RULE.slice(32)}`, `❯ ${draft}`, ...FOOTER];
const rows = (labels: string[], cursor: number): string[] =>
  labels.map((label, at) => `${at === cursor ? '›' : ' '} ${at + 1}. ${label}`);

export const muse: StandIn = {
  open: (place) => new MuseConversation(place),
  input: ({ prompts, draft, isBusy }) => [
    ...prompts.map((prompt) => `❯ ${prompt}`),
    isBusy ? '◇ Thinking (1s · esc to interrupt)' : '◆ Ready',
    ...box(draft),
  ],
  permission: (command, cursor) => [
    '◈ Calling tools (2s · esc to interrupt)',
    RULE,
    'Would you like to run the following command?',
    '',
    `  $ ${command}`,
    '',
    ...rows(['Allow this stage once (y)', 'Abort the entire command (esc)'], cursor),
    ...FOOTER,
  ],
  question({ cursor, ticks }) {
    const labels = ticks
      ? [
          ...QUESTION.options.map((label, at) => `[${ticks.includes(at) ? 'x' : ' '}] ${label}`),
          `Submit answer (${ticks.length} checked)`,
        ]
      : [...QUESTION.options.map((label) => `${label.padEnd(6)}The colour   │ Preview │`), 'None of the above'];
    const hint = `Enter to ${ticks ? 'toggle' : 'select'} · ↑/↓ to move · Esc to interrupt`;
    return [
      '◇ Request user input — running (3s)',
      '',
      QUESTION.text,
      '',
      ...rows(labels, cursor),
      '',
      hint,
      '',
      ...box(''),
    ];
  },
  keys: { tick: '\r', interrupt: '\x1b' },
  hooks: () => [],
};
