import type { StartService } from '#shared/service.ts';

/** Every service, in the order they start. Each is loaded only by the process that runs it. */
export const SERVICES = {
  authority: async () => (await import('#services/authority/service.ts')).startAuthority,
  edge: async () => (await import('#services/edge/service.ts')).startEdge,
  sessions: async () => (await import('#services/sessions/service.ts')).startSessions,
  fleet: async () => (await import('#services/fleet/service.ts')).startFleet,
  rescue: async () => (await import('#services/rescue/service.ts')).startRescue,
  seats: async () => (await import('#services/seats/service.ts')).startSeats,
  provider: async () => (await import('#services/provider/service.ts')).startProvider,
  gateway: async () => (await import('#services/gateway/service.ts')).startGateway,
  device: async () => (await import('#services/device/service.ts')).startDevice,
} satisfies Record<string, () => Promise<StartService>>;

export type ServiceName = keyof typeof SERVICES;

export const SERVICE_NAMES = Object.keys(SERVICES) as ServiceName[];

const BY_THEMSELVES: ServiceName[] = ['authority', 'edge'];

/** The processes of `odctl up`. Provider credentials share no memory with what reads agents' output or serves the board. */
export const PROCESS_GROUPS = [BY_THEMSELVES, SERVICE_NAMES.filter((name) => !BY_THEMSELVES.includes(name))];

/** What `odctl service` prints once its services answer. */
export const READY_LINE = 'ready';

/** Set for the supervisor's children, whose log lines need not be repeated on stderr. */
export const SUPERVISED_FLAG = '--supervised';
