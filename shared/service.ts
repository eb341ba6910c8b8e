import type { Bus } from './bus/connect.ts';
import type { EventStream } from './bus/stream.ts';
import type { Settings } from './home/config.ts';
import type { Logger } from './home/log.ts';

/** All that a service is given. It is the same whether the service shares its process or not. */
export interface ServiceContext extends Settings {
  bus: Bus;
  stream: EventStream;
  log: Logger;
  /** Set where the service's end would be its agents' too, as in a container. */
  refusesAgents?: boolean;
}

export interface RunningService {
  stop(): Promise<void>;
}

/** Resolves once the service answers calls. */
export type StartService = (context: ServiceContext) => Promise<RunningService>;
