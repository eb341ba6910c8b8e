import type { StartService } from '#shared/service.ts';

/** Every service, in the order they start. Each is loaded only by the process that runs it. */
export const SERVICES = {
  sessions: async () => (await import('#services/sessions/service.ts')).startSessions,
  fleet: async () => (await import('#services/fleet/service.ts')).startFleet,
  rescue: async () => (await import('#services/rescue/service.ts')).startRescue,
  gateway: async () => (await import('#services/gateway/service.ts')).startGateway,
} satisfies Record<string, () => Promise<StartService>>;

export type ServiceName = keyof typeof SERVICES;

export const SERVICE_NAMES = Object.keys(SERVICES) as ServiceName[];

/** What `odctl service` prints once its services answer. */
export const READY_LINE = 'ready';

/** Set for the supervisor's children, whose log lines need not be repeated on stderr. */
export const SUPERVISED_FLAG = '--supervised';
