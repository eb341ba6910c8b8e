import type { ReactNode } from 'react';
import type { AccountView } from '#shared/contract/authority.ts';
import { Item } from './item.tsx';

const KINDS: Record<AccountView['kind'], string> = { 'api-key': 'API key', chatgpt: 'ChatGPT login' };

export function Accounts({ accounts }: { accounts: AccountView[] }): ReactNode {
  return (
    <>
      <h2 className="group-heading">
        Accounts <span>{accounts.length}</span>
      </h2>
      <ul className="panel" aria-label="Accounts">
        {accounts.map(({ name, provider, kind, upstream, state, problem }) => (
          <Item
            key={name}
            state={state}
            name={name}
            aside={provider}
            about={`${KINDS[kind]} for ${upstream}`}
            problem={problem}
          />
        ))}
        {accounts.length === 0 && (
          <li className="none">
            None. <code>odctl authority account add</code> adds one.
          </li>
        )}
      </ul>
    </>
  );
}
