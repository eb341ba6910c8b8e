import type { ServiceContext } from '#shared/service.ts';
import { Link } from './cable/link.ts';
import { openCable } from './cable/serial.ts';
import { Device } from './device.ts';
import { Hub } from './hub.ts';
import type { DeviceStore } from './store.ts';

/** The open ports. They share one connection to the gateway, which lasts only while a device needs it. */
export class Desk {
  readonly #links = new Set<Link<Device>>();
  #hub: Hub | null = null;

  constructor(
    private readonly context: ServiceContext,
    private readonly store: DeviceStore,
  ) {}

  async listenOn(path: string, onGreeting: () => void): Promise<Link<Device>> {
    const { context, store } = this;
    const link = new Link(await openCable(path), (hello, wire) => {
      onGreeting();
      this.#hub ??= new Hub(context.home, () => this.#syncAll());
      return new Device({ context, store, hub: this.#hub }, hello, wire, path);
    });
    this.#links.add(link);
    void link.ended.then(() => this.#forget(link));
    return link;
  }

  #syncAll(): void {
    for (const link of this.#links) link.tell((device) => device.sync());
  }

  #forget(link: Link<Device>): void {
    this.#links.delete(link);
    if ([...this.#links].some(({ partner }) => partner)) return;
    this.#hub?.close();
    this.#hub = null;
  }
}
