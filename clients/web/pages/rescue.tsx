import { LifeBuoy, ShieldAlert, ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { describeWork } from '#shared/contract/fleet-text.ts';
import { printable } from '#shared/contract/text.ts';
import type { Risk, WorktreeView } from '#shared/contract/wip.ts';
import { History } from '../rescue/history.tsx';
import { OffMachine } from '../rescue/off-machine.tsx';
import { rescueHash, useRescue } from '../rescue/state.ts';
import { Empty, PageHeader } from '../ui/page.tsx';
import { Age, ErrorNote, Sentence, shortPath } from '../ui/text.tsx';

export function RescuePage({ params: [worktreeId, snapshotId] }: { params: string[] }): ReactNode {
  const { worktrees, risks, error } = useRescue();
  const open = worktrees?.find(({ id }) => id === worktreeId);
  if (open) return <History key={open.id} worktree={open} snapshotId={snapshotId} />;
  const newestFirst = worktrees?.toSorted((a, b) =>
    (b.newest?.createdAt ?? '').localeCompare(a.newest?.createdAt ?? ''),
  );
  return (
    <>
      <PageHeader title="Rescue" note="Uncommitted work, and where its copies are" />
      <div className="scroller">
        <div className="column">
          <ErrorNote error={error} />
          {worktrees?.length === 0 && risks.length === 0 ? (
            <Empty icon={LifeBuoy} title="No snapshots yet">
              Each session's git repository is snapshotted as it changes. <code>odctl wip watch DIR</code> adds any
              other.
            </Empty>
          ) : (
            newestFirst && <Lists risks={risks} worktrees={newestFirst} />
          )}
        </div>
      </div>
    </>
  );
}

function Lists({ risks, worktrees }: { risks: Risk[]; worktrees: WorktreeView[] }): ReactNode {
  return (
    <>
      <h2 className="group-heading">On one disk only {risks.length > 0 && <span>{risks.length}</span>}</h2>
      <ul className="panel" aria-label="At risk">
        {risks.map((risk) => (
          <li key={`${risk.machineName} ${risk.path} ${risk.what}`} className="work">
            <ShieldAlert data-tone="question" />
            <Where {...risk} />
            <span className="what">{printable(risk.what)}</span>
            <Age time={risk.since} />
            <small>
              <Sentence text={printable(risk.reason)} />
            </small>
          </li>
        ))}
        {risks.length === 0 && (
          <li className="work">
            <ShieldCheck data-tone="finished" />
            <p>Nothing. All work that Overdeck knows of has a copy on another disk.</p>
          </li>
        )}
      </ul>
      <h2 className="group-heading">
        Worktrees <span>{worktrees.length}</span>
      </h2>
      <ul className="panel" aria-label="Worktrees">
        {worktrees.map((worktree) => (
          <li key={worktree.id} className="work">
            <Where {...worktree} worktreeId={worktree.id} />
            <span className="what">{worktree.newest && printable(describeWork(worktree.newest))}</span>
            <OffMachine worktree={worktree} />
          </li>
        ))}
      </ul>
    </>
  );
}

function Where({ machineName, path, worktreeId }: Pick<Risk, 'machineName' | 'path' | 'worktreeId'>): ReactNode {
  return (
    <a className="where clip" href={worktreeId ? rescueHash(worktreeId) : undefined} title={path}>
      <strong>{printable(shortPath(path))}</strong> <span>{machineName}</span>
    </a>
  );
}
