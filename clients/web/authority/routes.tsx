import type { ReactNode } from 'react';
import type { RouteView } from '#shared/contract/authority.ts';
import { Item } from './item.tsx';

export function Routes({ routes }: { routes: RouteView[] }): ReactNode {
  return (
    <>
      <h2 className="group-heading">
        Routes <span>{routes.length}</span>
      </h2>
      <ul className="panel" aria-label="Routes">
        {routes.map((route) => (
          <Item
            key={route.fingerprint}
            state={route.state}
            name={route.name}
            aside={`${route.provider} · ${route.fingerprint}`}
            about={route.accounts.join(', then ') || 'No accounts'}
            problem={problemOf(route)}
          />
        ))}
        {routes.length === 0 && (
          <li className="none">
            None. <code>odctl authority route add</code> names the accounts that a grant may use.
          </li>
        )}
      </ul>
    </>
  );
}

function problemOf({ state, provider, accounts: [first] }: RouteView): string | null {
  switch (state) {
    case 'ready':
      return null;
    case 'unavailable':
      return 'All of its accounts are dead.';
    case 'migration-required':
      return first
        ? `None of its accounts is here. Run \`odctl authority account add ${first} --provider ${provider}\`.`
        : 'It names no account. Remove it, and run `odctl authority route add` with `--account`.';
  }
}
