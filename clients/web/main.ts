// The board as the gateway serves it.
import { showBoard } from './board.tsx';
import { signIn } from './link/sign-in.ts';
import { SignedOut } from './shell/signed-out.tsx';

await signIn();
showBoard(SignedOut);
