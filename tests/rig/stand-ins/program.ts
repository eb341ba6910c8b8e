// Plays the engine that it is named after, in a terminal. A prompt's first word says what it does: see `submit`.
// With OLD_VERSION set, it leaves no mark of which conversation it has open.
import { execSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { STAND_INS, type StandInName } from './index.ts';
import { type Conversation, QUESTION } from './stand-in.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's keys
const KEY = /\x1b\[200~.*?\x1b\[201~|\x1b\[[AB]|./gs;
const [UP, DOWN, PASTE] = ['\x1b[A', '\x1b[B', '\x1b[200~'];
/** A busy engine records a permission's outcome some time before it takes the dialog off its screen. */
const REDRAW_LAG_MS = 600;

const { env, argv } = process;
const engine = STAND_INS[basename(argv[1] ?? '') as StandInName];
const resumeAt = argv.findIndex((arg) => /^(--)?resume$/.test(arg));
const prompts: string[] = [];
let conversation = open(resumeAt === -1 ? undefined : argv[resumeAt + 1]);
let draft = '';
let isBusy = false;
let dialog: { command?: string; cursor: number; ticks?: number[]; typed?: string } | null = null;

function open(id?: string): Conversation {
  const opened = engine.open({ env, cwd: process.cwd(), id });
  if (!env.OLD_VERSION) opened.claim(readlinkSync('/proc/self/fd/0'));
  return opened;
}

function submit(prompt: string): void {
  if (prompt === '/new') {
    conversation = open();
    return;
  }
  if (prompt.startsWith('/sql ')) {
    conversation.sql?.(prompt.slice('/sql '.length));
    return;
  }
  const input = JSON.stringify({ hook_event_name: 'UserPromptSubmit', session_id: conversation.id });
  for (const command of engine.hooks(env)) execSync(command, { input });
  prompts.push(prompt);
  conversation.prompt(prompt);
  isBusy = true;
  const [verb] = prompt.split(' ');
  if (verb === 'touch') {
    conversation.call(`call-${prompts.length}`, prompt);
    dialog = { command: prompt, cursor: 0 };
  } else if (verb === 'ask') dialog = { cursor: 0 };
  else if (verb === 'tick') dialog = { cursor: 0, ticks: [] };
  else if (verb === 'fail') finish(() => conversation.fail('The model is overloaded.'));
  else if (verb !== 'hang') finish(() => conversation.reply(`Heard ${prompt}`));
}

function finish(write: () => void): void {
  write();
  [isBusy, dialog] = [false, null];
}

function pressInDialog(key: string, open: NonNullable<typeof dialog>): void {
  const { command, cursor, ticks, typed } = open;
  const isOnOption = cursor < QUESTION.options.length;
  const ticked = engine.keys.tick === '#' ? Number(key) - 1 : key === engine.keys.tick && isOnOption ? cursor : -1;
  if (key === UP || key === DOWN) open.cursor += key === UP ? -1 : 1;
  else if (ticks && ticked >= 0) ticks.push(ticked);
  else if (key !== '\r') return;
  else if (command) {
    conversation.result(`call-${prompts.length}`, cursor === 0);
    setTimeout(() => {
      finish(() => conversation.reply('Done.'));
      draw();
    }, REDRAW_LAG_MS);
  } else if (!ticks && !isOnOption && typed === undefined) open.typed = '';
  else finish(() => conversation.reply(`Chose ${typed ?? (ticks ?? [cursor]).map((at) => QUESTION.options[at])}`));
}

function press(key: string): void {
  const pasted = key.startsWith(PASTE) ? key.slice(PASTE.length, -PASTE.length) : null;
  if (key === engine.keys.interrupt) isBusy ? finish(() => conversation.interrupt()) : process.exit();
  else if (dialog?.typed !== undefined && pasted) dialog.typed += pasted;
  else if (dialog) pressInDialog(key, dialog);
  else if (key !== '\r') draft += pasted ?? key;
  else {
    submit(draft.trim());
    draft = '';
  }
}

function draw(): void {
  const asking =
    dialog && (dialog.command ? engine.permission(dialog.command, dialog.cursor) : engine.question(dialog));
  process.stdout.write(`\x1b[H\x1b[2J${(asking ?? engine.input({ prompts, draft, isBusy })).join('\n')}`);
}

process.stdout.write('\x1b[?2004h');
process.stdin.setRawMode(true).on('data', (keys) => {
  for (const [key] of keys.toString().matchAll(KEY)) press(key);
  draw();
});
draw();
