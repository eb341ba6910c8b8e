import { readScript, withUsualPath } from '#shared/exec/host-scripts.ts';

export function script(name: 'prepare' | 'deliver' | 'runner' | 'teardown' | 'tidy'): string {
  return withUsualPath(readScript(name, import.meta.url));
}

export function entrypoint(): string {
  return readScript('entrypoint', import.meta.url);
}
