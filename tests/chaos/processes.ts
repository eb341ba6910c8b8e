import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';

export interface Running {
  pid: number;
  parent: number;
  command: string;
  /** Its HOME, which tells the machines apart. */
  home: string | undefined;
  /** For a part of Overdeck: `supervisor`, `nats`, `tmux`, or the services that it holds, joined by `+`. */
  role: string | null;
  /** Resident memory that no file backs. */
  megabytes: number;
}

/** Every process in the soak's own process namespace, which holds those of the hosts. Nothing outside can be seen from it. */
export function runningProcesses(): Running[] {
  const all = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? (inspect(Number(name)) ?? []) : []));
  // Between fork and exec, a child looks like its parent.
  const isFork = ({ parent, command }: Running): boolean =>
    all.some((other) => other.pid === parent && other.command === command);
  return all.filter((process) => process.role === null || !isFork(process));
}

function inspect(pid: number): Running | null {
  const read = (file: string): string => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  try {
    const words = read('cmdline').split('\0').filter(Boolean);
    // A process that has ended, and waits to be reaped.
    if (words.length === 0) return null;
    const status = read('status');
    const role = roleOf(words, status);
    const home = role === null ? undefined : /(?:^|\0)HOME=([^\0]*)/.exec(read('environ'))?.[1];
    return {
      pid,
      parent: Number(/PPid:\s*(\d+)/.exec(status)?.[1]),
      command: words.join(' '),
      home,
      role,
      megabytes: Number(/RssAnon:\s*(\d+)/.exec(status)?.[1]) / 1024,
    };
  } catch {
    return null;
  }
}

function roleOf(words: string[], status: string): string | null {
  if (status.startsWith('Name:\ttmux: server')) return 'tmux';
  if (basename(words[0]) === 'nats-server' && words[1] === '--config') return 'nats';
  const flag = words.indexOf('--supervised');
  if (basename(words[0]) !== 'node' || flag === -1) return null;
  return words[flag - 1] === 'up' ? 'supervisor' : words.slice(flag + 1).join('+');
}
