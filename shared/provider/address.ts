import { OverdeckError } from '../contract/errors.ts';
import { isPrivateChannel } from '../contract/loopback.ts';

/** No error quotes the address, since it may hold a secret by mistake. */
export function webAddress(address: string): URL {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new OverdeckError('INVALID', "a provider's address looks like https://agents.example/rpc.");
  if (url.username || url.password)
    throw new OverdeckError('INVALID', "a provider's address takes no login. Its key is given apart from it.");
  return url;
}

/** An address that a key may be sent to. */
export function providerUrl(address: string): URL {
  const url = webAddress(address);
  if (!isPrivateChannel(url.href))
    throw new OverdeckError('INVALID', 'a provider beyond loopback needs HTTPS, or its key would travel in the clear.');
  return url;
}

/** A key that fits in a header, without the white space that a file or a pipe leaves around it. */
export function providerKey(text: string): string {
  const key = text.trim();
  if (key === '') throw new OverdeckError('INVALID', "the provider's key is empty.");
  if (/^[ -~]{1,8192}$/.test(key)) return key;
  throw new OverdeckError('INVALID', "a provider's key is one line of ASCII, of at most 8192 characters.");
}

/** A provider may quote the key in a refusal. A short one is hidden only as a whole word, since other words contain it. */
export function withoutKey(text: string, key: string): string {
  const literal = key.replace(/\W/g, '\\$&');
  return text.replace(new RegExp(key.length < 8 ? `(?<!\\w)${literal}(?!\\w)` : literal, 'gi'), '[key]');
}
