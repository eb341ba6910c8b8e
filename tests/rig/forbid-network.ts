// Unit tests run outside the rig's namespace, perhaps beside a running Overdeck, so they may neither listen nor connect.
import { Server, Socket } from 'node:net';

function refuse(): never {
  throw new Error(
    'A unit test may not listen or connect. Use scratchHome in place of openHome, or name the file *.integration.test.ts.',
  );
}

Server.prototype.listen = refuse;
Socket.prototype.connect = refuse;
