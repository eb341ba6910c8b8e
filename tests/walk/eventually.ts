import { vi } from 'vitest';

/** Waits until an assertion holds. `expect.poll` loses track of its test when several run at once. */
export async function eventually(assertion: () => unknown): Promise<void> {
  await vi.waitFor(assertion, { timeout: 20_000, interval: 100 });
}
