import { DISK_FULL, type Vitals } from '#shared/contract/fleet.ts';

/** `high` is the share from which a figure is shown as a warning. */
export const VITALS: { key: keyof Vitals; label: string; high: number }[] = [
  { key: 'load', label: 'Load', high: 1 },
  { key: 'memory', label: 'Memory', high: 0.9 },
  { key: 'disk', label: 'Disk', high: DISK_FULL.above },
];
