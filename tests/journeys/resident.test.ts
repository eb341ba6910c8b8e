import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVENT_DATA, liveSubject } from '#shared/contract/events.ts';
import { AGENTS } from '#tests/rig/agents.ts';
import { ownDeck } from '#tests/rig/fixtures.ts';
import { connectAsReader, eventually, listenOverNats, listenOverTrpc } from '#tests/rig/listeners.ts';
import { Gate, REPLY_USAGE } from '#tests/rig/model/script.ts';
import { contractBreaches, outline } from '#tests/rig/outline.ts';

const DEDUPE_SECONDS = 1;
const LAYOUTS = { 'one process': [], 'one process per service': ['--separate'] };

describe.each(Object.entries(LAYOUTS))('in %s', (_, upFlags) => {
  test.each(AGENTS)(
    '%s works, asks, is interrupted, and survives the death of Overdeck and of tmux',
    async (engine) => {
      const deck = await ownDeck({ config: { stream: { dedupeSeconds: DEDUPE_SECONDS } } });
      await deck.up(...upFlags);
      const { model } = deck;
      const overTrpc = await listenOverTrpc(deck);
      const overNats = await listenOverNats(deck);

      // Sent while the engine is still starting.
      const session = await deck.start(engine, 'agent');
      const prompt = `Remember the word quince.\n\n  indented é 日本語\n"quoted" $HOME; \`date\`\nfifth line ${model.script({ say: 'Noted.' })}`;
      expect(await deck.run(['session', 'send', 'agent', '-'], { input: prompt })).toMatchObject({ status: 0 });
      const first = await deck.waitFor('agent', 'idle');
      expect(model.heard('user')).toContain(prompt);
      expect(model.heard('user')).not.toContain('pasted_content');
      expect(first).toMatchObject({ usage: REPLY_USAGE, lastTurn: { outcome: 'completed', recap: 'Noted.' } });
      expect(first.model).toMatch(/^(claude|gpt)-/);

      const asking = await deck.send('agent', model.script({ run: 'touch allowed.txt' }), 'waiting');
      expect(asking.question).toMatchObject({ kind: 'permission', questions: [{ text: 'Bash: touch allowed.txt' }] });
      expect(existsSync(join(deck.project, 'allowed.txt'))).toBe(false);
      await deck.ok('session', 'answer', 'agent', 'yes');
      await deck.waitFor('agent', 'idle');
      expect(existsSync(join(deck.project, 'allowed.txt'))).toBe(true);

      await deck.send('agent', model.script({ ask: [{ text: 'Which colour?', options: ['Red', 'Blue'] }] }), 'waiting');
      expect(await deck.json('inbox')).toMatchObject([{ name: 'agent', need: 'question', summary: 'Which colour?' }]);
      // Codex does not wait for the answer, which then starts a turn of its own.
      if (engine === 'codex') await eventually('the turn ends', async () => (await deck.show('agent')).turnId === null);
      await deck.ok('session', 'answer', 'agent', 'blue');
      await deck.waitFor('agent', 'idle');
      expect(model.heard(engine === 'codex' ? 'user' : 'tool')).toContain('Blue');

      await deck.send('agent', model.script({ say: 'Half a thought\n', until: new Gate() }), 'working');
      await eventually('the reply shows', () => deck.screen(session).includes('Half a thought'));
      await deck.ok('session', 'interrupt', 'agent');
      await deck.waitFor('agent', 'idle');

      const conversation = [
        ...['started', 'turn human', 'text Noted.', 'end completed'],
        ...[
          'turn human',
          'tool touch allowed.txt',
          'asked permission',
          'closed permission',
          'tool ok',
          'text Done.',
          'end completed',
        ],
        ...(engine === 'claude'
          ? [
              'turn human',
              'asked choice',
              'answered Blue',
              'text Done.',
              'end completed',
              'turn human',
              'text Half a thought',
            ]
          : [
              'turn human',
              'asked choice',
              'text Done.',
              'end completed',
              'answered Blue',
              'turn human',
              'text Done.',
              'end completed',
              'turn human',
            ]),
        'end interrupted',
      ];
      const beforeFaults = await deck.events();
      expect(outline(beforeFaults)).toEqual(conversation);
      await expect.poll(() => overTrpc).toEqual(beforeFaults);
      await expect
        .poll(() => overNats)
        .toEqual(beforeFaults.map(({ cursor: _, ...event }) => ({ subject: liveSubject(event), event })));
      expect(beforeFaults.find(({ type }) => type === 'session.turn.started')?.data).toMatchObject({ prompt });
      expect(beforeFaults.find(({ type }) => type === 'session.question.closed')?.data).toMatchObject({
        answeredBy: 'owner',
      });

      // SIGKILL mid-turn. The turn ends while nothing is listening.
      const finishing = new Gate();
      await deck.send('agent', model.script({ say: 'Finished alone.', after: finishing }), 'working');
      await deck.crash();
      finishing.open();
      await eventually('the reply is recorded', () =>
        readFileSync(first.transcript, 'utf8').includes('Finished alone.'),
      );
      await deck.up(...upFlags);
      await deck.waitFor('agent', 'idle');
      conversation.push('turn human', 'text Finished alone.', 'end completed');

      // SIGKILL again, for longer than the dedupe window. The agent asks for a permission meanwhile.
      const asksAlone = new Gate();
      await deck.send('agent', model.script({ run: 'touch meanwhile.txt', after: asksAlone }), 'working');
      await deck.crash();
      const crashedAt = Date.now();
      asksAlone.open();
      await eventually('the dialog shows', () => /1\. Yes/.test(deck.screen(session)));
      await eventually('the dedupe window has passed', () => Date.now() - crashedAt > 3 * DEDUPE_SECONDS * 1000);
      await deck.up(...upFlags);
      expect(await deck.waitFor('agent', 'waiting')).toMatchObject({
        pid: first.pid,
        question: { questions: [{ text: 'Bash: touch meanwhile.txt' }] },
      });
      await deck.ok('session', 'answer', 'agent', '1');
      await deck.waitFor('agent', 'idle');
      conversation.push(
        'turn human',
        'tool touch meanwhile.txt',
        'asked permission',
        'closed permission',
        'tool ok',
        'text Done.',
        'end completed',
      );

      // The tmux server dies mid-turn.
      const neverAnswered = new Gate();
      await deck.send('agent', model.script({ say: 'Too late.', after: neverAnswered }), 'working');
      await neverAnswered.reached;
      await deck.killTmuxServer();
      const restored = await deck.send('agent', `What was the word? ${model.script({ say: 'Quince.' })}`);
      expect(restored).toMatchObject({ id: session.id, conversationId: first.conversationId });
      expect(restored.pid).not.toBe(first.pid);
      expect(model.heard('user')).toContain('Remember the word quince.');
      conversation.push(
        'turn human',
        'end interrupted',
        'gone',
        'restored',
        'turn human',
        'text Quince.',
        'end completed',
      );

      const stored = await deck.events();
      expect(outline(stored)).toEqual(conversation);
      expect(contractBreaches(stored)).toEqual([]);
      for (const { type, data } of stored) EVENT_DATA[type].parse(data);
      await expect.poll(() => overTrpc).toEqual(stored);

      // A plain subscriber misses what happens while it reconnects, but hears nothing twice, and replay fills the gap.
      const storedIds = stored.map(({ id }) => id);
      await expect.poll(() => overNats.at(-1)?.event.id).toBe(storedIds.at(-1));
      const heardIds = overNats.map(({ event }) => event.id);
      expect(heardIds).toEqual(storedIds.filter((id) => heardIds.includes(id)));
      const { connection, login } = await connectAsReader(deck);
      const replayedIds: string[] = [];
      for await (const message of await (await connection.jetstream().consumers.get(login.stream)).consume()) {
        if (message.json().type.startsWith('session.')) replayedIds.push(message.json().id);
        if (message.info.pending === 0) break;
      }
      expect(replayedIds).toEqual(storedIds);
    },
  );
});
