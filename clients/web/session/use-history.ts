import { startTransition, useEffect, useState } from 'react';
import type { OverdeckEvent } from '#shared/contract/events.ts';
import { client, explain } from '../link/client.ts';

const PAGE_EVENTS = 300;
const GATHER_MS = 50;
const RETRY_MS = 2000;
/** A page left open for days drops its oldest events, which can be paged in again. */
const MAX_LIVE_EVENTS = 50_000;

export interface History {
  /** Null until the first page has come. */
  events: OverdeckEvent[] | null;
  /** The last change put events before the others. */
  grewAtStart: boolean;
  /** Null at the start of the session. */
  loadEarlier: (() => void) | null;
  error: string | null;
  /** Changes whenever a prompt's status does. */
  promptsVersion?: string;
}

/** Where the events of a session, or of a seat's run, come from. */
export interface HistorySource {
  /** The subjects of its live events. */
  match: string;
  readPage(page: { before?: number; limit: number }): Promise<{ events: unknown[]; before: number | null }>;
}

/** The newest events, then each new one, with earlier pages on request. */
export function useHistory(source: HistorySource): History {
  const [history, setHistory] = useState<History>({ events: null, grewAtStart: false, loadEarlier: null, error: null });

  // biome-ignore lint/correctness/useExhaustiveDependencies: `match` names the source
  useEffect(() => {
    let stop = (): void => {};
    const open = (): void => {
      stop();
      stop = follow(source, (change) => setHistory((known) => ({ ...known, ...change })), open);
    };
    open();
    return () => stop();
  }, [source.match]);
  return history;
}

/** Calls `startOver` if it cannot go on without a gap. Returns a way to stop. */
function follow(
  { match, readPage }: HistorySource,
  report: (change: Partial<History>) => void,
  startOver: () => void,
): () => void {
  let events: OverdeckEvent[] = [];
  let arrived: OverdeckEvent[] = [];
  let liveCount = 0;
  let timer: number | undefined;
  let subscription: { unsubscribe(): void } | undefined;
  let isStopped = false;

  const fail = (error: unknown): void => {
    if (isStopped) return;
    report({ error: explain(error) });
    timer = window.setTimeout(startOver, RETRY_MS);
  };

  const loadPage = async (before?: number): Promise<void> => {
    const page = await readPage({ before, limit: PAGE_EVENTS });
    if (isStopped) return;
    events = [...(page.events as OverdeckEvent[]), ...events];
    let isLoading = false;
    const loadEarlier = (): void => {
      if (isLoading) return;
      isLoading = true;
      loadPage(page.before ?? undefined).catch((error: unknown) => {
        isLoading = false;
        report({ error: explain(error) });
      });
    };
    report({
      events,
      grewAtStart: before !== undefined,
      loadEarlier: page.before === null ? null : loadEarlier,
      error: null,
    });
    if (before === undefined) report({ promptsVersion: events.at(-1)?.id });
  };

  const flush = (): void => {
    const promptChange = arrived.findLast(({ type }) => type === 'session.prompt.changed');
    liveCount += arrived.length;
    events = [...events, ...arrived];
    arrived = [];
    if (liveCount > MAX_LIVE_EVENTS) startOver();
    else
      startTransition(() =>
        report({ events, grewAtStart: false, ...(promptChange && { promptsVersion: promptChange.id }) }),
      );
  };

  const begin = async (): Promise<void> => {
    // The cursor is taken first, so the subscription may repeat the end of the page, and cannot leave a gap.
    const { cursor: since } = await client.events.head.query();
    await loadPage();
    if (isStopped) return;
    const inPage = new Set(events.map((event) => event.id));
    subscription = client.events.subscribe.subscribe(
      { since, match },
      {
        onError: fail,
        onData({ data }) {
          if (!inPage.has(data.id) && arrived.push(data as OverdeckEvent) === 1)
            timer = window.setTimeout(flush, GATHER_MS);
        },
      },
    );
  };

  begin().catch(fail);
  return () => {
    isStopped = true;
    clearTimeout(timer);
    subscription?.unsubscribe();
  };
}
