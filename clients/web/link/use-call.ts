import { useState } from 'react';
import { explain } from './client.ts';

export interface Call {
  busy: boolean;
  error: string | null;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** The state of a form's one call to the gateway. */
export function useCall(): Call {
  const [state, setState] = useState<Omit<Call, 'run'>>({ busy: false, error: null });
  return {
    ...state,
    async run(work) {
      if (state.busy) return;
      setState({ busy: true, error: null });
      setState({ busy: false, error: await work().then(() => null, explain) });
    },
  };
}
