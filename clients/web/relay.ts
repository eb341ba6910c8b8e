// The board as a relay serves it.
import { showBoard } from './board.tsx';
import { enter } from './paired/pairing.ts';
import { PairingPage } from './paired/pairing-page.tsx';

await enter();
showBoard(PairingPage);
