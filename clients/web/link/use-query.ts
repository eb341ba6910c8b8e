import { useEffect, useState } from 'react';
import { explain } from './client.ts';
import { useDeck } from './deck.ts';

/** Runs a query, and again when `version` changes or the link comes back. The last answer stays meanwhile. */
export function useQuery<T>(query: () => Promise<T>, version: unknown): { data?: T; error?: string } {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const isLive = useDeck(({ link }) => link === 'live');
  // biome-ignore lint/correctness/useExhaustiveDependencies: `version` stands for all that the query depends on
  useEffect(() => {
    if (!isLive) return;
    let isCurrent = true;
    query().then(
      (data) => isCurrent && setResult({ data }),
      (error: unknown) => isCurrent && setResult(({ data }) => ({ data, error: explain(error) })),
    );
    return () => {
      isCurrent = false;
    };
  }, [version, isLive]);
  return result;
}
