import { create } from 'zustand';

const TOKEN_KEY = 'odctl.token';
const SIGN_IN_LINK = /^#\/sign-in\/([\w-]+)$/;

interface Access {
  token: string | null;
  /** Why there is no token, if there is more to say than that. */
  problem: string | null;
}

export const useAccess = create<Access>(() => ({ token: localStorage.getItem(TOKEN_KEY), problem: null }));

/** If the page was opened by a sign-in link, trades the link's code for a token. */
export async function signInFromLink(): Promise<void> {
  // A link pasted into a tab that already shows the board does not load the page again.
  addEventListener('hashchange', () => SIGN_IN_LINK.test(location.hash) && location.reload());
  addEventListener('storage', ({ key }) => key === TOKEN_KEY && location.reload());
  const code = SIGN_IN_LINK.exec(location.hash)?.[1];
  if (!code) return;
  history.replaceState(null, '', '/');
  try {
    const response = await fetch('/sign-in', {
      method: 'POST',
      headers: { authorization: `Bearer ${code}`, 'content-type': 'application/json' },
      body: JSON.stringify({ token: useAccess.getState().token }),
      signal: AbortSignal.timeout(10_000),
    });
    const { token, error }: { token?: string; error?: { message: string } } = await response.json();
    if (!token) return useAccess.setState({ problem: error?.message });
    localStorage.setItem(TOKEN_KEY, token);
    useAccess.setState({ token });
  } catch {
    useAccess.setState({ problem: 'Overdeck did not answer. Check that it is running.' });
  }
}

export function signOut(problem: string | null): void {
  localStorage.removeItem(TOKEN_KEY);
  useAccess.setState({ token: null, problem });
}
