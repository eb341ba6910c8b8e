export function isLoopback(host: string): boolean {
  return /^(127(\.\d+){3}|\[?::1]?|localhost)$/i.test(host);
}

/** Whether nobody on the way can alter what that URL answers. */
export function isPrivateChannel(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed !== null && (parsed.protocol === 'https:' || isLoopback(parsed.hostname));
}
