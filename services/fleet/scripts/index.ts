import { readScript, withUsualPath } from '#shared/exec/host-scripts.ts';

export function script(name: 'probe' | 'inspect' | 'revive'): string {
  return withUsualPath(readScript(name, import.meta.url));
}
