import { ArrowUp, CornerDownLeft, Play } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useRef } from 'react';
import type { OverviewRow } from '#shared/contract/overview.ts';
import { isHosted } from '#shared/contract/providers.ts';
import { printable } from '#shared/contract/text.ts';
import { client } from '../link/client.ts';
import { isRunning, target } from '../link/deck.ts';
import { useCall } from '../link/use-call.ts';
import { useKeys } from '../shell/keys.ts';
import { useIsPhone } from '../shell/viewport.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { ErrorNote, Sentence } from '../ui/text.tsx';
import { resume } from './actions.tsx';
import { setDraft, useDraft } from './drafts.ts';
import { KeyBar } from './key-bar.tsx';
import { PromptStatuses } from './prompt-statuses.tsx';

interface Props {
  row: OverviewRow;
  /** The text is typed into the terminal as it stands, and is no prompt. */
  raw: boolean;
  promptsVersion: string | undefined;
}

export function Composer({ row, raw, promptsVersion }: Props): ReactNode {
  const draft = useDraft(row.id);
  const call = useCall();
  const isPhone = useIsPhone();
  const box = useRef<HTMLTextAreaElement>(null);
  useKeys({ p: () => box.current?.focus() });

  const send = (): void => {
    if (!draft.text.trim()) return;
    void call.run(async () => {
      const { text, key: idempotencyKey } = draft;
      if (raw) await client.sessions.type.mutate({ ...target(row), text, keys: ['Enter'] });
      else await client.sessions.send.mutate({ ...target(row), text, idempotencyKey });
      // What was typed meanwhile stays.
      setDraft(row.id, (now) => (now.startsWith(text) ? now.slice(text.length) : now));
    });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    // A phone's Return key is its only way to start a new line.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing || (isPhone && !raw)) return;
    event.preventDefault();
    send();
  };

  return (
    <>
      {!raw && <PromptStatuses row={row} version={promptsVersion} />}
      <ErrorNote error={call.error} />
      {!isRunning(row) && !row.restoring && (
        <div className="ended">
          <p className="verbatim">
            <Sentence
              text={row.reason ? printable(row.reason) : 'This session is stopped. Its conversation is kept.'}
            />
          </p>
          <Button icon={Play} variant="primary" onClick={() => resume(row)}>
            Resume
          </Button>
        </div>
      )}
      {isPhone && isRunning(row) && !isHosted(row) && <KeyBar row={row} />}
      <div className="composer">
        <textarea
          ref={box}
          rows={1}
          aria-label={raw ? 'Text for the terminal' : 'Prompt'}
          placeholder={raw ? 'Type into the terminal' : `Send ${row.name} a prompt`}
          autoCapitalize={raw ? 'off' : 'sentences'}
          autoCorrect={raw ? 'off' : 'on'}
          value={draft.text}
          onChange={({ target: { value } }) => setDraft(row.id, () => value)}
          onKeyDown={onKeyDown}
        />
        <IconButton
          icon={raw ? CornerDownLeft : ArrowUp}
          label="Send"
          disabled={call.busy || !draft.text.trim()}
          onMouseDown={(event) => event.preventDefault()}
          onClick={send}
        />
      </div>
    </>
  );
}
