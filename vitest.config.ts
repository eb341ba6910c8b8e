import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{shared,services,clients,tests}/**/*.test.ts'],
    globalSetup: ['tests/rig/hold-port.ts'],
    setupFiles: ['tests/rig/setup.ts'],
    // These only bound a hang. No test passes or fails on how long something takes.
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    maxWorkers: 3,
  },
});
