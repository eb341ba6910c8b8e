import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { PromptView, SessionView } from '#clients/sdk/index.ts';
import type { Deck } from '../rig/deck.ts';
import { Gate } from '../rig/model/script.ts';
import { FIXTURES } from '../rig/paths.ts';
import { eventually } from './eventually.ts';
import { typeKeys } from './keyboard.ts';
import type { Stage } from './stage.ts';
import type { Key, Step } from './step.ts';

/** A step is typed in the pane. A command is also sent as a prompt, or sent while the model is still answering another. */
export type Way = 'typed' | 'typed before a stop' | 'sent' | 'sent in mid-turn';

/** Takes one step in a real CLI, and checks the state, the conversation and the prompt that follows. */
export class Walker {
  readonly #deck: Deck;
  readonly #gate = new Gate();

  constructor(
    private readonly stage: Stage,
    private readonly session: SessionView,
    private readonly step: Step,
  ) {
    this.#deck = stage.deck;
  }

  async walk(way: Way): Promise<void> {
    const { step } = this;
    const earlier = await this.#arrival(await this.#send());
    const before = await this.#view();
    const later = await this.#arrival(await this.#take(way));

    const { conversationId, transcript } = await this.#view();
    expect(readFileSync(transcript ?? '', 'utf8'), 'the transcript that Overdeck follows').toContain(later);
    const isSame = step.conversation === undefined || step.conversation === 'rewound';
    expect(conversationId === before.conversationId, 'whether the conversation is the same').toBe(isSame);
    if (step.command !== '/compact')
      expect(this.#timesHeard(earlier), 'the earlier prompt').toBe(
        ['new', 'rewound'].includes(step.conversation ?? '') ? 0 : 1,
      );

    if (step.lasts) await this.#approve(await this.#askPermission());
    if (step.conversation) {
      await this.#stop();
      await this.#resume();
      await this.#arrival(await this.#send());
      expect(this.#timesHeard(later), 'the last prompt before the resume').toBe(1);
    }
  }

  /** Takes the step, and returns the prompt that follows it. */
  #take(way: Way): Promise<PromptView> {
    if (this.step.during === 'limit') return this.#stepAtLimit();
    if (this.step.during) return this.#stepDuringWork();
    return way === 'sent in mid-turn' ? this.#sendInMidTurn() : this.#stepFromIdle(way);
  }

  async #stepAtLimit(): Promise<PromptView> {
    this.stage.replies = [{ usageLimit: true, window: 'five_hour' }];
    await this.#send();
    await this.#becomes('limited');
    await this.#type(this.step.keys ?? []);
    this.#record();
    return this.#send();
  }

  async #stepFromIdle(way: Way): Promise<PromptView> {
    const { stage, step } = this;
    if (step.effect === 'turn') stage.gate = this.#gate;
    const sent = way === 'sent' ? await this.#send(step.command) : null;
    await this.#type([...(step.command && !sent ? [step.command, 'Enter'] : []), ...(step.keys ?? [])]);
    if (step.effect === 'turn') {
      await eventually(() => expect(stage.requests.length, 'requests to the model').toBeGreaterThan(1));
      await this.#becomes('working');
      this.#release();
    }
    if (step.effect === 'exit') {
      await this.#becomes('gone');
      await this.#resume();
    } else if (sent) await this.#settles(sent, 'delivered');
    await this.#becomes(step.effect === 'menu' ? 'waiting' : 'idle');
    this.#record();
    if (way === 'typed before a stop') {
      await this.#stop();
      await this.#resume();
      return this.#send();
    }

    const next = await this.#send();
    if (step.effect !== 'menu' && step.effect !== 'hold') return next;
    await this.#isHeld(next);
    await this.#becomes(step.effect === 'menu' ? 'waiting' : 'idle');
    // Whoever sent the command has no keyboard at the pane.
    if (sent && step.effect === 'menu') await this.#interrupt();
    else await this.#type(step.leave ?? ['Escape']);
    return next;
  }

  /** The command must leave the turn alone, and take its effect at some time before the next prompt. */
  async #sendInMidTurn(): Promise<PromptView> {
    const { stage, step } = this;
    stage.replies = [{ say: 'Done.', after: this.#gate }];
    await this.#send();
    await this.#gate.reached;
    const sent = await this.#send(step.command);
    const isUnderWay = async (): Promise<boolean> => {
      const { withdrawable, reason } = await this.#fresh(sent);
      return !withdrawable || reason !== null;
    };
    await eventually(async () => expect(await isUnderWay(), 'whether the command is typed or held').toBe(true));
    this.#release();
    if (step.effect === 'exit') {
      await this.#becomes('gone');
      await this.#resume();
    } else await this.#settles(sent, 'delivered');
    await this.#becomes(step.effect === 'menu' ? 'waiting' : 'idle');
    if (step.effect === 'menu') await this.#interrupt();
    if (step.effect === 'hold') await this.#type(step.leave ?? []);
    return this.#send();
  }

  async #stepDuringWork(): Promise<PromptView> {
    const { step } = this;
    const file = await this.#beginWork();
    await this.#type(step.keys ?? []);
    this.#record();
    if (step.effect === 'stop') {
      await this.#becomes('idle');
      expect(existsSync(file), 'whether the command ran').toBe(false);
      // Claude may have put the interrupted prompt back in its box, where it is the user's to erase.
      if (this.session.engine === 'claude' && step.during === 'turn') await this.#type(['C-u']);
      this.#release();
      return this.#send();
    }
    if (step.effect === 'approve') {
      await eventually(() => expect(existsSync(file), 'whether the command ran').toBe(true));
    } else if (step.during === 'shell') {
      await this.#becomes('idle');
      writeFileSync(file, '');
    } else if (step.during === 'subagent') {
      await this.#becomes('working');
      this.stage.gate = undefined;
      const next = await this.#send();
      if (step.effect === 'hold') await this.#isHeld(next).then(() => this.#type(step.leave ?? []));
      await this.#settles(next, 'delivered');
      this.#release();
      return next;
    } else {
      await this.#becomes(step.during === 'turn' ? 'working' : 'waiting');
      this.#release();
      await this.#approve(file);
    }
    await this.#becomes('idle');
    return this.#send();
  }

  /** Returns a file that the work will create, or that a shell waits for. */
  async #beginWork(): Promise<string> {
    const { stage, step } = this;
    if (step.during === 'permission') return this.#askPermission();
    const file = this.#newFile();
    if (step.during === 'shell') {
      stage.replies = [{ run: `until [ -e ${file} ]; do sleep 0.2; done` }];
      await this.#send();
      await this.#type([/to run in background/]);
    } else if (step.during === 'turn') {
      stage.replies = [{ run: `touch ${file}`, until: this.#gate }];
      await this.#send();
      await this.#gate.reached;
    } else {
      const task = stage.marker();
      stage.replies = [{ delegate: task }];
      stage.slow = { task, gate: this.#gate };
      await this.#send();
      await this.#gate.reached;
      await eventually(async () => expect(await this.#view()).toMatchObject({ turnId: null, backgroundTasks: 1 }));
    }
    await this.#becomes('working');
    return file;
  }

  async #askPermission(): Promise<string> {
    const file = this.#newFile();
    this.stage.replies = [{ run: `touch ${file}` }];
    await this.#send();
    await this.#becomes('waiting');
    return file;
  }

  async #approve(file: string): Promise<void> {
    await eventually(async () =>
      expect((await this.#view()).question).toMatchObject({
        kind: 'permission',
        questions: [{ text: expect.stringContaining(file) }],
      }),
    );
    expect(existsSync(file), 'whether the command ran unapproved').toBe(false);
    await this.#deck.ok('session', 'answer', this.session.name, 'yes');
    await eventually(() => expect(existsSync(file), 'whether the command ran').toBe(true));
    await this.#becomes('idle');
  }

  /** Checks that a prompt reached the model once and by itself, and that Overdeck saw its turn. Returns its text. */
  async #arrival(prompt: PromptView): Promise<string> {
    await this.#settles(prompt, 'delivered');
    await eventually(() => expect(this.#timesHeard(prompt.text), 'how often the model heard it').toBe(1));
    await this.#becomes('idle');
    expect((await this.#view()).lastTurn).toMatchObject({ outcome: 'completed' });
    return prompt.text;
  }

  /** How many of the user's messages in the model's last request are exactly this text. */
  #timesHeard(text: string): number {
    return (this.stage.requests.at(-1) ?? []).filter((entry) => entry.from === 'user' && entry.text.trim() === text)
      .length;
  }

  async #stop(): Promise<void> {
    await this.#deck.client.sessions.stop.mutate({ session: this.session.name });
  }

  /** `/logout` takes the settings with it that let the engine start. */
  async #resume(): Promise<void> {
    if (this.step.command === '/logout') this.stage.restoreSettings();
    await this.#deck.client.sessions.resume.mutate({ session: this.session.name });
    await this.#becomes('idle');
  }

  #record(): void {
    const { session, step } = this;
    if (!process.env.RECORD || !step.fixture) return;
    const target = ['-p', '-t', `=${session.id}:`];
    const cursor = this.#deck.tmux('display-message', ...target, '#{cursor_x},#{cursor_y},#{cursor_flag}');
    const folder = join(FIXTURES, 'walk', session.engine);
    mkdirSync(folder, { recursive: true });
    const capture = this.#deck.tmux('capture-pane', '-e', ...target).replaceAll(this.#deck.folder, '/home/developer01');
    writeFileSync(join(folder, `${step.fixture}.screen`), cursor + capture);
  }

  #release(): void {
    this.stage.gate = undefined;
    this.#gate.open();
  }

  #newFile(): string {
    return join(this.#deck.folder, this.stage.marker());
  }

  #send(text = this.stage.marker()): Promise<PromptView> {
    return this.#deck.client.sessions.send.mutate({ session: this.session.name, text });
  }

  #interrupt(): Promise<unknown> {
    return this.#deck.client.sessions.interrupt.mutate({ session: this.session.name });
  }

  #type(keys: Key[]): Promise<void> {
    return typeKeys(this.#deck, this.session, keys);
  }

  #view(): Promise<SessionView> {
    return this.#deck.show(this.session.name);
  }

  #fresh({ promptId }: PromptView): Promise<PromptView> {
    return this.#deck.client.sessions.prompt.query({ session: this.session.name, promptId });
  }

  async #settles(prompt: PromptView, expected: PromptView['status']): Promise<void> {
    const outcome = async (): Promise<string> => {
      const { status, reason } = await this.#fresh(prompt);
      return status === expected ? status : `${status}: ${reason}`;
    };
    await eventually(async () => expect(await outcome(), `the prompt ${prompt.text}`).toBe(expected));
  }

  #isHeld(prompt: PromptView): Promise<void> {
    return eventually(async () =>
      expect(await this.#fresh(prompt)).toMatchObject({ status: 'queued', reason: expect.any(String) }),
    );
  }

  async #becomes(state: SessionView['state']): Promise<void> {
    await eventually(async () => expect((await this.#view()).state, 'the state').toBe(state));
  }
}
