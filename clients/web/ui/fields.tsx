import type { ReactNode } from 'react';
import type { MachineRow } from '#shared/contract/overview.ts';

/** For a field whose text is no prose. */
export const VERBATIM = { autoCapitalize: 'off', autoCorrect: 'off', autoComplete: 'off', spellCheck: false } as const;

export function MachineOptions({ machines }: { machines: MachineRow[] }): ReactNode {
  return machines.map(({ id, name, problem }) => (
    <option key={id} value={id} disabled={problem !== null}>
      {name}
      {problem && ' (not answering)'}
    </option>
  ));
}
