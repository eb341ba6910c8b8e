import { connect } from 'nats';
import type { OverdeckEvent } from '#clients/sdk/index.ts';
import { runningProcesses } from './processes.ts';
import { cuesIn, type SoakRecord } from './record.ts';
import { partsOn, type World } from './world.ts';

/** Notes what can only be seen while it happens: live events, what the model is shown, and memory. */
export class Witness {
  readonly heard: SoakRecord['heard'] = { trpc: [], nats: [] };
  readonly shownToModel: SoakRecord['shownToModel'] = {};
  readonly memory: SoakRecord['memory'] = [];
  /** Why the tRPC subscription ended, which it never should. */
  failure: string | null = null;

  constructor(private readonly world: World) {}

  /** Subscribes from the stream's first event. */
  async listen(): Promise<void> {
    const { client } = this.world;
    const { events, cursor: since } = await client.events.list.query({ limit: 1 });
    this.heard.trpc.push(...events.map(({ id }) => id));
    client.events.subscribe.subscribe(
      { since },
      {
        onData: ({ data }) => this.heard.trpc.push(data.id),
        onError: ({ message }) => {
          this.failure = message;
        },
      },
    );
    const { url, user, password, subject } = await client.bus.credentials.query();
    const bus = await connect({ servers: url, user, pass: password, maxReconnectAttempts: -1, reconnectTimeWait: 200 });
    bus.subscribe(subject, { callback: (_, message) => this.heard.nats.push(message.json<OverdeckEvent>().id) });
  }

  sampleMemory(progress: number): void {
    const processes = runningProcesses();
    for (const machine of Object.values(this.world.machines))
      for (const { role, pid, megabytes } of partsOn(machine, processes))
        this.memory.push({ part: `${role} on ${machine.name}`, pid, progress, megabytes });
  }

  /** Takes the requests from the model, which would otherwise keep every conversation many times over. */
  readModel(): void {
    for (const entries of this.world.deck.model.requests.splice(0)) {
      const cues = entries.flatMap(({ from, text }) => (from === 'user' ? cuesIn(text) : []));
      for (const cue of cues)
        this.shownToModel[cue] = Math.max(this.shownToModel[cue] ?? 0, cues.filter((other) => other === cue).length);
    }
  }
}
