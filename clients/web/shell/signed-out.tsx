import type { ReactNode } from 'react';
import { useAccess } from '../link/access.ts';
import { ErrorNote } from '../ui/text.tsx';

export function SignedOut(): ReactNode {
  return (
    <main className="signed-out">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>Sign in to Overdeck</h1>
      <p>Run this where Overdeck runs. It gives you a link that signs one browser in.</p>
      <pre>odctl open</pre>
      <p>
        For a phone, <code>odctl open --phone</code> prints a QR code.
      </p>
      <ErrorNote error={useAccess(({ problem }) => problem)} />
    </main>
  );
}
