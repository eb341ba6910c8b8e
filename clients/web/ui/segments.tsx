import { type ReactNode, useId } from 'react';

interface Props<T> {
  label: string;
  options: readonly T[];
  nameOf(option: T): string;
  value: T;
  onChange(option: T): void;
}

/** A choice of one among a few. */
export function Segments<T>({ label, options, nameOf, value, onChange }: Props<T>): ReactNode {
  const group = useId();
  return (
    <fieldset className="segments" aria-label={label}>
      {options.map((option) => (
        <label key={nameOf(option)}>
          <input type="radio" name={group} checked={option === value} onChange={() => onChange(option)} />
          {nameOf(option)}
        </label>
      ))}
    </fieldset>
  );
}
