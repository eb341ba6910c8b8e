const FORCED_EXIT_MS = 30_000;

/** Resolves at the first signal to stop. From then on the process has a deadline to exit, tidily or not. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        setTimeout(() => process.exit(124), FORCED_EXIT_MS).unref();
        resolve();
      });
    }
  });
}
