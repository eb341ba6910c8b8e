import { createTRPCUntypedClient, type TRPCUntypedClient } from '@trpc/client';
import type { AnyTRPCRouter } from '@trpc/server';
import { z } from 'zod';
import type { Bus } from '#shared/bus/connect.ts';
import { procedure } from '#shared/bus/procedures.ts';
import { busLink } from '#shared/bus/rpc-link.ts';
import type { Caller } from '#shared/contract/access.ts';
import { OverdeckError } from '#shared/contract/errors.ts';
import type { Machine } from '#shared/home/config.ts';

const CALL_TIMEOUT_MS = 45_000;

type Procedures<Router extends AnyTRPCRouter> = Router['_def']['record'];

/** Which procedures to offer. The compiler holds each name and kind to the service's own router. */
type Offered<Router extends AnyTRPCRouter> = {
  [Name in keyof Procedures<Router>]?: Procedures<Router>[Name]['_def']['type'];
};

const addressSchema = z.looseObject({ machine: z.string().optional(), session: z.string().optional() });

/** The machines that the gateway can call, the first being its own. */
export class Machines {
  constructor(
    readonly bus: Bus,
    readonly all: readonly [Machine, ...Machine[]],
  ) {}

  client(machine: Machine, service: string, caller: Caller, timeoutMs: number): TRPCUntypedClient<AnyTRPCRouter> {
    return createTRPCUntypedClient({
      links: [busLink({ bus: this.bus, machine: machine.id, service, caller, timeoutMs })],
    });
  }

  /** The machine that an input names, in `machine` or as `machine/name` in `session`, and the input as that machine should get it. */
  route(input: unknown): { machine: Machine; input: unknown } {
    const address = addressSchema.safeParse(input).data;
    const [, prefix, session] = /^([^/]+)\/(.*)$/.exec(address?.session ?? '') ?? [];
    const named = (prefix ?? address?.machine)?.toLowerCase();
    if (named === undefined) return { machine: this.all[0], input };
    const machine = this.all.find(({ id, name }) => id === named || name.toLowerCase() === named);
    if (machine) return { machine, input: prefix ? { ...address, session } : input };
    throw new OverdeckError(
      'NOT_FOUND',
      `there is no machine "${named}". This deck has ${this.all.map(({ name }) => name).join(', ')}.`,
    );
  }

  /** Procedures that hand their input to a service, which validates it and checks the caller's scope. They keep its types. */
  forward<Router extends AnyTRPCRouter>(service: string) {
    return <const Names extends Offered<Router>>(offered: Names): Pick<Procedures<Router>, keyof Names & string> => {
      const entries = Object.entries(offered).map(([path, kind]) => {
        const type = kind as 'query' | 'mutation';
        const forwarded = procedure('read')
          .input((input: unknown) => input)
          [type](({ input: raw, ctx, signal }) => {
            const { machine, input } = this.route(raw);
            return this.client(machine, service, ctx.caller, CALL_TIMEOUT_MS)[type](path, input, { signal });
          });
        return [path, forwarded];
      });
      return Object.fromEntries(entries);
    };
  }
}
