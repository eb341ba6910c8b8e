const KIB = 1024;
const MIB = 1024 * KIB;

/** The limits that users and scripts can run into. docs/limits.md lists them. */
export const LIMITS = {
  promptBytes: 256 * KIB,
  queuedPrompts: 50,
  sessions: 1000,
  eventTextChars: 16 * KIB,
  summaryChars: 2000,
  transcriptLineBytes: 32 * MIB,
  requestBytes: 900 * KIB,
  replyBytes: 64 * MIB,
  callsInFlight: 512,
  subscriptions: 512,
  hosts: 256,
  rootsPerHost: 32,
  watchedWorktrees: 1000,
  snapshotFileBytes: 100 * MIB,
  snapshotUntrackedBytes: 1024 * MIB,
  packBytes: 16 * 1024 * MIB,
  terminalViewers: 64,
  keyBytes: 4 * KIB,
  panes: 64,
  scrollLines: 200,
  bossCandidates: 4,
  bossPrompts: 5,
  bossPromptChars: 400,
  accounts: 256,
  routes: 256,
  liveGrants: 4096,
  proxyRequests: 2048,
  proxyBodyBytes: 32 * MIB,
  proxyHeldBytes: 256 * MIB,
  auditEntries: 500_000,
  runningSeats: 32,
  seatEvents: 50_000,
  keptRuns: 1000,
  peers: 256,
  linksPerPeer: 16,
  linkStreams: 256,
  attachedPorts: 32,
} as const;

/** The deadline of a call that may have to take in or send a whole repository. */
export const LONG_CALL_MS = 30 * 60_000;
