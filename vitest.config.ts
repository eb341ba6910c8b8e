import { defineConfig } from 'vitest/config';

const common = {
  setupFiles: ['tests/rig/setup.ts'],
  // A process for each file would load the rig and the SDK again each time.
  isolate: false,
  // These only bound a hang. No test passes or fails on how long something takes.
  testTimeout: 240_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 100 } },
};

/** These need `npm run test:install`, which installs the package first. */
const INSTALLED = 'tests/install/*.test.ts';

export default defineConfig({
  test: {
    globalSetup: ['tests/rig/hold-port.ts'],
    // A journey spends much of its time waiting, so it takes this many to keep two cores busy.
    maxWorkers: 5,
    // They start in the order of their names, so the short tests fill the cores while the last journeys end.
    projects: [
      {
        test: {
          ...common,
          name: 'journeys',
          include: ['tests/**/*.test.ts'],
          exclude: [INSTALLED, '**/node_modules/**'],
        },
      },
      { test: { ...common, name: 'installed', include: [INSTALLED] } },
      { test: { ...common, name: 'units', include: ['{shared,services,clients}/**/*.test.ts'] } },
    ],
  },
});
