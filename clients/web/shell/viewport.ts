import { useSyncExternalStore } from 'react';

/** The same width as in the style sheets. */
const phone = matchMedia('(max-width: 760px)');

export function useIsPhone(): boolean {
  return useSyncExternalStore(onPhoneChange, () => phone.matches);
}

function onPhoneChange(listener: () => void): () => void {
  phone.addEventListener('change', listener);
  return () => phone.removeEventListener('change', listener);
}

/** iOS lays its keyboard over the page without resizing it. Sizing the app to what is left keeps the keys above it. */
export function followViewport(): void {
  const viewport = visualViewport;
  const follow = (): void => {
    if (viewport?.scale !== 1) return;
    document.documentElement.style.setProperty('--visible-height', `${viewport.height}px`);
    document.documentElement.style.setProperty('--visible-top', `${viewport.offsetTop}px`);
  };
  viewport?.addEventListener('resize', follow);
  viewport?.addEventListener('scroll', follow);
}
