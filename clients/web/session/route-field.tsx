import type { ReactNode } from 'react';
import { client } from '../link/client.ts';
import { useQuery } from '../link/use-query.ts';

/** The field `route`, if the engine has a ready one. A session needs no authority, so a failure to ask is not shown. */
export function RouteField({ engine }: { engine: string }): ReactNode {
  const { data: routes = [] } = useQuery(() => client.authority.routes.query(), null);
  const ready = routes.filter(({ provider, state }) => provider === engine && state === 'ready');
  return (
    ready.length > 0 && (
      <label>
        Route
        <select key={engine} name="route">
          <option value="">The engine's own login</option>
          {ready.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
    )
  );
}
