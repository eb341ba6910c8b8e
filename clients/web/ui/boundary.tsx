import { TriangleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { messageOf } from '#shared/contract/errors.ts';
import { Button } from './button.tsx';
import { Empty } from './page.tsx';

/** Keeps a fault in one part from blanking the board. The usual one is code that an upgrade has since replaced. */
export class Boundary extends Component<{ children: ReactNode }, { problem: string | null }> {
  override state: { problem: string | null } = { problem: null };

  static getDerivedStateFromError(error: unknown): { problem: string } {
    return { problem: messageOf(error) };
  }

  override render(): ReactNode {
    if (this.state.problem === null) return this.props.children;
    return (
      <Empty
        icon={TriangleAlert}
        title="This part could not be shown"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {this.state.problem}
      </Empty>
    );
  }
}
