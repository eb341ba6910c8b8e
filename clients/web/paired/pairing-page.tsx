import { type FormEvent, type ReactNode, useEffect, useState } from 'react';
import { messageOf } from '#shared/contract/errors.ts';
import { useAccess } from '../link/access.ts';
import { Button } from '../ui/button.tsx';
import { VERBATIM } from '../ui/fields.tsx';
import { ErrorNote } from '../ui/text.tsx';
import { hubToPair, pairByCode } from './pairing.ts';

export function PairingPage(): ReactNode {
  const hub = hubToPair();
  return (
    <main className="signed-out">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>Pair this browser</h1>
      {hub ? <Code hub={hub} /> : <WaysIn />}
    </main>
  );
}

function WaysIn(): ReactNode {
  const [hub, setHub] = useState('');
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    location.hash = `#/pair/${hub.trim()}`;
  };
  return (
    <>
      <ErrorNote error={useAccess(({ problem }) => problem)} />
      <p>Run this on your hub, and scan what it prints.</p>
      <pre>odctl browser-link</pre>
      <label htmlFor="hub">
        Or pair by a code. <code>odctl relay status</code> prints the hub's machine id.
      </label>
      <form onSubmit={submit}>
        <input
          id="hub"
          required
          pattern="\s*[\w\-]{1,64}\s*"
          placeholder="Machine id"
          value={hub}
          onChange={({ target }) => setHub(target.value)}
          {...VERBATIM}
        />
        <Button type="submit" variant="primary">
          Get a code
        </Button>
      </form>
    </>
  );
}

function Code({ hub }: { hub: string }): ReactNode {
  const [state, setState] = useState<{ code?: string; problem?: string }>({});
  useEffect(() => {
    pairByCode(hub, (code) => setState({ code })).catch((error: unknown) => setState({ problem: messageOf(error) }));
  }, [hub]);
  if (state.problem)
    return (
      <>
        <ErrorNote error={state.problem} />
        <Button variant="primary" onClick={() => location.reload()}>
          Get a new code
        </Button>
        <Button variant="quiet" onClick={() => location.assign('/')}>
          Start over
        </Button>
      </>
    );
  if (!state.code) return <p role="status">Calling {hub}…</p>;
  return (
    <>
      <output className="pairing-code" aria-label="Pairing code">
        {state.code}
      </output>
      <p>Within two minutes, run this on {hub}. Give the code to nobody else.</p>
      <pre>odctl pair {state.code}</pre>
    </>
  );
}
