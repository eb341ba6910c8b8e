import { ShieldAlert, ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { hasWork } from '#shared/contract/fleet-text.ts';
import type { WorktreeView } from '#shared/contract/wip.ts';
import { Age } from '../ui/text.tsx';

/** The age of a worktree's last copy on another disk. It stands out only while there is work that no copy holds. */
export function OffMachine({ worktree: { offMachine, newest, problem } }: { worktree: WorktreeView }): ReactNode {
  const isAtStake = problem !== null || (newest !== null && hasWork(newest));
  const Icon = offMachine?.isCurrent ? ShieldCheck : ShieldAlert;
  const meaning = !offMachine
    ? 'No copy off its machine'
    : offMachine.isCurrent
      ? 'The copy off its machine is up to date'
      : 'The copy off its machine may be behind';
  const tone = offMachine?.isCurrent ? 'finished' : isAtStake ? 'question' : 'quiet';
  return (
    <span className="state off-machine" title={meaning}>
      <Icon role="img" aria-label={meaning} data-tone={tone} />
      {offMachine ? <Age time={offMachine.at} /> : <span className="age">none</span>}
    </span>
  );
}
