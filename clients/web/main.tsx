import { createRoot } from 'react-dom/client';
import { followDeck } from './link/deck.ts';
import { signInFromLink, useAccess } from './link/sign-in.ts';
import { App } from './shell/app.tsx';
import { takeNotices } from './shell/notices.ts';
import { SignedOut } from './shell/signed-out.tsx';
import { followViewport } from './shell/viewport.ts';
import './styles/index.css';

await signInFromLink();
followViewport();
if (useAccess.getState().token) {
  followDeck();
  takeNotices();
}

function Root(): React.ReactNode {
  return useAccess(({ token }) => token) ? <App /> : <SignedOut />;
}

createRoot(document.getElementById('root') as HTMLElement).render(<Root />);
