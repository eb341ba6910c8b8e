import { useDeck } from '../link/deck.ts';
import { type Tile, usePreferences } from '../shell/preferences.ts';
import { go } from '../shell/route.ts';
import { toast } from '../shell/toasts.tsx';

const MAX_TILES = 12;

/** `change` sees the tiles as they are shown, without those of removed sessions. */
export function changeTiles(change: (tiles: Tile[]) => Tile[]): void {
  const { sessions } = useDeck.getState();
  usePreferences.setState(({ tiles }) => ({ tiles: change(tiles.filter(({ sessionId }) => sessions.has(sessionId))) }));
}

export function addTile(sessionId: string): void {
  changeTiles((tiles) => {
    if (tiles.some((tile) => tile.sessionId === sessionId)) return tiles;
    if (tiles.length < MAX_TILES) return [...tiles, { sessionId, watch: false }];
    toast({
      tone: 'failure',
      title: 'No room for another terminal',
      body: `${MAX_TILES} is the limit. Close one first.`,
    });
    return tiles;
  });
  go('#/terminals');
}
