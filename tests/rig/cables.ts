import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { requireProgram } from '#services/supervisor/prerequisites.ts';

export function ip(...args: string[]): string {
  return execFileSync(requireProgram('ip'), args, { encoding: 'utf8', stdio: 'pipe' });
}

export function subnet(cable: number): string {
  return `10.${cable >> 8}.${cable & 255}`;
}

/** Test files share one network namespace. The kernel refuses a second device of the same name, so each number is taken once. */
export function claimCable(): number {
  for (;;) {
    const cable = randomInt(1, 65_000);
    try {
      ip('link', 'add', `od${cable}claim`, 'type', 'veth', 'peer', 'name', `od${cable}held`);
      return cable;
    } catch (error) {
      if (!/File exists/.test(String(error))) throw error;
    }
  }
}
