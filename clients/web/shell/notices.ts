import type { Notice, Receipt } from '#shared/contract/notifications.ts';
import { client, keepSubscribed } from '../link/client.ts';
import { mayOperate, useDeck } from '../link/deck.ts';
import { refreshPresence, usePresence } from './presence.ts';
import { go, parseRoute, sessionHash } from './route.ts';
import { toast } from './toasts.tsx';

declare const trustedTypes:
  | { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string } }
  | undefined;

const WORKER_URL = '/service-worker.js';

let worker: Promise<ServiceWorkerRegistration> | undefined;

/** Offers this page for notifications, and tells the gateway whenever its presence changes. */
export function takeNotices(): void {
  let current = { presence: '', stop: (): void => {} };
  const update = (): void => {
    const { inUse, viewing, mayNotify } = usePresence.getState();
    const input = { inUse, viewing, mayNotify };
    if (!mayOperate(useDeck.getState()) || JSON.stringify(input) === current.presence) return;
    const stop = keepSubscribed((onError) =>
      client.notifications.subscribe.subscribe(input, { onError, onData: receive }),
    );
    current.stop();
    current = { presence: JSON.stringify(input), stop };
  };
  usePresence.subscribe(update);
  useDeck.subscribe(update);
  navigator.serviceWorker?.addEventListener('message', ({ data }) => go(String(data)));
  navigator.serviceWorker?.startMessages();
}

async function receive(notice: Notice): Promise<void> {
  // If this does not arrive, the gateway records the failure and uses its other channels.
  await client.notifications.confirm.mutate({ id: notice.id, receipt: await show(notice) }).catch(() => {});
}

async function show({ title, body, need, session }: Notice): Promise<Receipt> {
  const { inUse, viewing, mayNotify } = refreshPresence();
  if (inUse && viewing.includes(session.id)) return 'viewing';
  const hash = sessionHash(session.id);
  const raise = async (): Promise<true> => {
    await (await registerWorker()).showNotification(title, { body, icon: '/icon.svg', data: hash });
    return true;
  };
  const raised = mayNotify && (await raise().catch(() => false));
  if (!inUse) return raised ? 'notified' : 'unable';
  // The inbox shows it by itself.
  if (!raised && parseRoute(location.hash).page !== '') toast({ tone: need, title, body, href: hash });
  return 'shown';
}

function registerWorker(): Promise<ServiceWorkerRegistration> {
  const policy = (): { createScriptURL(url: string): string } | undefined =>
    typeof trustedTypes === 'undefined'
      ? undefined
      : trustedTypes.createPolicy('service-worker', { createScriptURL: () => WORKER_URL });
  worker ??= navigator.serviceWorker
    .register(policy()?.createScriptURL(WORKER_URL) ?? WORKER_URL)
    .then(() => navigator.serviceWorker.ready);
  return worker;
}
