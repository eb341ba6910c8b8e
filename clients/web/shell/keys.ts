import { useEffect, useRef } from 'react';

/** By key, such as `j`, `Enter` or `mod+k`, or by two in a row, such as `g i`. */
export type Bindings = Record<string, (() => void) | undefined>;

const SEQUENCE_MS = 1500;

const layers = new Set<{ current: Bindings }>();
let prefixAtMs = Number.NEGATIVE_INFINITY;

/** Binds keys for as long as the component is shown. Text fields, dialogs and terminals keep theirs. */
export function useKeys(bindings: Bindings): void {
  const layer = useRef(bindings);
  layer.current = bindings;
  useEffect(() => {
    layers.add(layer);
    return () => void layers.delete(layer);
  }, []);
}

addEventListener('keydown', (event) => {
  const { key, ctrlKey, metaKey, altKey, timeStamp } = event;
  const origin = event.target as HTMLElement;
  const hasModifier = ctrlKey || metaKey;
  if (altKey || event.isComposing || origin.closest('.xterm') || document.querySelector('dialog[open]')) return;
  if (!hasModifier && origin.matches('input, textarea, select')) {
    if (key === 'Escape') origin.blur();
    return;
  }
  if (key === 'Enter' && origin.matches('a, button, summary')) return;

  const name = hasModifier ? `mod+${key}` : timeStamp - prefixAtMs < SEQUENCE_MS ? `g ${key}` : key;
  prefixAtMs = name === 'g' ? timeStamp : Number.NEGATIVE_INFINITY;
  const action = [...layers].map(({ current }) => current[name]).find(Boolean);
  // A held key must not run on into the next question.
  if (!action || (event.repeat && key !== 'j' && key !== 'k')) return;
  event.preventDefault();
  action();
});
