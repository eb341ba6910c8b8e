import { useEffect, useState } from 'react';

/** A number that goes up every `everyMs` while the page can be seen, as a `version` for `useQuery`. */
export function useRound(everyMs: number): number {
  const [round, setRound] = useState(0);
  useEffect(() => {
    const next = (): unknown => document.hidden || setRound((count) => count + 1);
    const timer = setInterval(next, everyMs);
    document.addEventListener('visibilitychange', next);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', next);
    };
  }, [everyMs]);
  return round;
}
