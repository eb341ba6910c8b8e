import { setTimeout as sleep } from 'node:timers/promises';

/** Calls `check` until it gives something truthy, and returns that. Null once the time is up. */
export async function pollUntil<T>(
  check: () => T | Promise<T>,
  options: { timeoutMs: number; intervalMs?: number },
): Promise<Exclude<NonNullable<T>, false> | null> {
  const deadline = performance.now() + options.timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result as Exclude<NonNullable<T>, false>;
    if (performance.now() >= deadline) return null;
    await sleep(options.intervalMs ?? 25);
  }
}
