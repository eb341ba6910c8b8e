import type { ReactNode } from 'react';
import { client } from '../link/client.ts';
import { isRunning, target, useSession } from '../link/deck.ts';
import { useCall } from '../link/use-call.ts';
import { closeOverlay } from '../shell/overlay.ts';
import { go, parseRoute } from '../shell/route.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { ErrorNote } from '../ui/text.tsx';

export function RemoveDialog({ sessionId }: { sessionId: string }): ReactNode {
  const row = useSession(sessionId);
  const call = useCall();
  if (!row) return null;
  const remove = async (): Promise<void> => {
    await client.sessions.remove.mutate(target(row));
    closeOverlay();
    if (parseRoute(location.hash).params[0] === sessionId) go('#/sessions');
  };
  return (
    <Dialog title={`Remove ${row.name}?`} className="confirm">
      <p>
        {isRunning(row) ? `It is ${row.state}. This stops it, and forgets its timeline.` : 'This forgets its timeline.'}{' '}
        The files in <code>{row.cwd}</code> stay, and so does the engine's own transcript.
      </p>
      <ErrorNote error={call.error} />
      <footer>
        <Button data-first onClick={closeOverlay}>
          Cancel
        </Button>
        <Button variant="danger" disabled={call.busy} onClick={() => call.run(remove)}>
          Remove
        </Button>
      </footer>
    </Dialog>
  );
}
