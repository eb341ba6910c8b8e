import { messageOf } from '#shared/contract/errors.ts';
import type { Notice, Outcome } from '#shared/contract/notifications.ts';
import type { Need } from '#shared/contract/states.ts';
import { run } from '#shared/exec/run.ts';
import type { ChannelConfig } from '#shared/home/config.ts';

const TIMEOUT_MS = 10_000;

const NTFY_STYLES: Record<Need, Record<string, string>> = {
  question: { priority: 'high', tags: 'question' },
  failure: { priority: 'high', tags: 'warning' },
  finished: { priority: 'default', tags: 'white_check_mark' },
};

/** A way to reach a user who has no page open. */
export interface NoticeChannel {
  name: string;
  on: Need[];
  /** Never rejects. The reason for a failure leaves out the address, which is often the secret. */
  send(notice: Notice): Promise<Outcome>;
}

/** Channels are named by their kind: `ntfy`, then `ntfy-2`. */
export function toChannels(configs: ChannelConfig[]): NoticeChannel[] {
  const kindOf = ({ ntfy, webhook }: ChannelConfig): string => (ntfy ? 'ntfy' : webhook ? 'webhook' : 'command');
  return configs.map((config, index) => {
    const count = configs.slice(0, index + 1).filter((other) => kindOf(other) === kindOf(config)).length;
    return {
      name: count === 1 ? kindOf(config) : `${kindOf(config)}-${count}`,
      on: config.on,
      send: (notice) =>
        deliver(config, notice).then(
          (): Outcome => ({ status: 'sent', reason: null }),
          (error: unknown): Outcome => ({ status: 'failed', reason: messageOf(error) }),
        ),
    };
  });
}

async function deliver({ ntfy, webhook, command, headers }: ChannelConfig, notice: Notice): Promise<void> {
  const { need, title, body, url } = notice;
  if (ntfy) await post(ntfy, body || title, { ...NTFY_STYLES[need], title: asHeader(title), click: url }, headers);
  if (webhook) await post(webhook, JSON.stringify(notice), { 'content-type': 'application/json' }, headers);
  if (!command) return;
  // The text goes in the environment and on stdin, and never into the command.
  const [program, ...args] = typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
  const variables = { ODCTL_NEED: need, ODCTL_TITLE: title, ODCTL_BODY: body.replaceAll('\0', ''), ODCTL_URL: url };
  await run(program, args, {
    timeoutMs: TIMEOUT_MS,
    input: `${JSON.stringify(notice)}\n`,
    env: { ...process.env, ...variables },
  });
}

async function post(
  address: string,
  body: string,
  ours: Record<string, string>,
  theirs: Record<string, string>,
): Promise<void> {
  const url = new URL(address);
  const headers = new Headers(ours);
  // fetch refuses an address with a login in it, which is how ntfy's own manual writes one.
  if (url.username || url.password) {
    const login = decodeURIComponent(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    url.username = url.password = '';
  }
  for (const [name, value] of Object.entries(theirs)) headers.set(name, value);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(
    (error: Error) => {
      throw new Error(signal.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : messageOf(error.cause ?? error));
    },
  );
  await response.body?.cancel();
  if (!response.ok) throw new Error(`the server answered with status ${response.status}`);
}

/** ntfy reads RFC 2047 in headers, which cannot carry Unicode or line breaks as they are. */
function asHeader(text: string): string {
  return /^[ -~]*$/.test(text) ? text : `=?UTF-8?B?${Buffer.from(text).toString('base64')}?=`;
}
