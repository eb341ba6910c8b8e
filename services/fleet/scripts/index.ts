import { readFileSync } from 'node:fs';

const loaded = new Map<string, string>();

/** A script for hosts, after the lines that widen PATH. The build puts the files beside this code. */
export function script(name: 'probe' | 'inspect' | 'revive'): string {
  return withUsualPath(read(name));
}

export function withUsualPath(body: string): string {
  return `${read('path')}\n${body}`;
}

function read(name: string): string {
  const text = loaded.get(name) ?? readFileSync(new URL(`./${name}.sh`, import.meta.url), 'utf8');
  loaded.set(name, text);
  return text;
}
