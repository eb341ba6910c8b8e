import type { LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';

type Native = ComponentProps<'button'>;

export function Button({
  icon: Icon,
  variant,
  children,
  ...rest
}: Native & { icon?: LucideIcon; variant?: 'primary' | 'danger' | 'quiet' }): ReactNode {
  return (
    <button type="button" className="button" data-variant={variant} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ icon: Icon, label, ...rest }: Native & { icon: LucideIcon; label: string }): ReactNode {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}
