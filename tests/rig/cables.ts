import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { requireProgram } from '#shared/exec/prerequisites.ts';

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

/** A cable with both ends here, for Chromium, whose WebRTC does not use loopback. It has no address at first. */
export function localNetwork(): { address: string; setAddress(change: 'add' | 'delete'): void; remove(): void } {
  const cables = [claimCable(), claimCable()];
  const [near, far] = cables.map((cable) => `od${cable}`);
  const address = `${subnet(cables[0])}.1`;
  ip('link', 'add', near, 'type', 'veth', 'peer', 'name', far);
  for (const end of [near, far]) ip('link', 'set', end, 'up');
  return {
    address,
    setAddress: (change) => void ip('address', change, `${address}/24`, 'dev', near),
    remove() {
      for (const device of [near, ...cables.map((cable) => `od${cable}claim`)]) ip('link', 'delete', device);
    },
  };
}
