import { client } from '../link/client.ts';
import { mayOperate, useDeck } from '../link/deck.ts';
import { type Tile, usePreferences } from '../shell/preferences.ts';
import { go } from '../shell/route.ts';
import { toast } from '../shell/toasts.tsx';

const MAX_TILES = 12;

const report = { last: Promise.resolve(), isDue: false };

/** `change` sees the tiles as they are shown, without those of removed sessions. */
export function changeTiles(change: (tiles: Tile[]) => Tile[]): void {
  usePreferences.setState({ tiles: change(shownTiles()) });
  reportOrder();
}

/** For a page that has just opened or reconnected. One that was never given tiles must not undo another browser's order. */
export function reportOrderIfAny(): void {
  if (shownTiles().length > 0) reportOrder();
}

/** Tells the gateway, for the desk device. Reports go one at a time, so that the newest is the last to arrive. */
function reportOrder(): void {
  if (!mayOperate(useDeck.getState()) || report.isDue) return;
  report.isDue = true;
  report.last = report.last.then(async () => {
    report.isDue = false;
    const sessionIds = shownTiles().map(({ sessionId }) => sessionId);
    // One that is lost with the link is made up for when that is back.
    await client.panes.set.mutate({ sessionIds }).catch(() => {});
  });
}

function shownTiles(): Tile[] {
  const { sessions } = useDeck.getState();
  return usePreferences.getState().tiles.filter(({ sessionId }) => sessions.has(sessionId));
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
