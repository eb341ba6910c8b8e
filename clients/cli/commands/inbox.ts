import type { Command } from 'commander';
import { HEADLINES } from '#shared/contract/notifications.ts';
import { age } from '#shared/time/age.ts';
import type { Context } from '../context.ts';
import { indent, oneLine } from '../output.ts';
import { fullName, noteUnreachable, questionText } from '../views.ts';

export function addInboxCommands(program: Command, context: Context): void {
  const inbox = program
    .command('inbox')
    .description('list who needs you: questions, longest wait first, then failures, then finished and unseen')
    .action(async () => {
      const { items, unreachable } = await context.client.inbox.list.query();
      noteUnreachable(unreachable);
      context.show(items, () => {
        const entries = items.map((item) => {
          const body =
            item.need === 'question' && item.question
              ? questionText(fullName(item), item.question)
              : oneLine(item.summary, 300);
          const place = `${item.engine} on ${item.machineName}${item.stale ? ', stale' : ''}`;
          return `${item.name} ${HEADLINES[item.need]}, ${age(item.since)} (${place})\n${indent(body)}`.trimEnd();
        });
        return entries.join('\n\n') || (unreachable.length > 0 ? '' : 'Nobody needs you.');
      });
      if (unreachable.some(({ remote }) => !remote)) process.exitCode = 1;
    });

  inbox
    .command('seen')
    .description('take failures and finishes off the list; `session peek` and `attach` do so too')
    .argument('[S]', 'only those of this session')
    .action(async (session?: string) => {
      const { client } = context;
      const sessionId = session && (await client.sessions.show.query({ session })).id;
      context.show(await client.inbox.markSeen.mutate({ sessionId }), ({ marked }) => `Marked ${marked} as seen.`);
    });
}
