// `npm run demo`: a scratch board with the real agent CLIs on the scripted model. They run with no network, as in the
// tests, so the board reaches the browser through a Unix socket that both sides can see.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '#shared/contract/errors.ts';
import { bridge } from '#tests/rig/bridge.ts';
import { offline } from '#tests/rig/namespace.ts';
import { ODCTL } from '#tests/rig/paths.ts';

const folder = mkdtempSync(join(tmpdir(), 'odctl-demo-'));
try {
  const socket = join(folder, 'board.sock');
  const { port } = (await bridge({ host: '127.0.0.1', port: 0 }, { path: socket })).address() as AddressInfo;
  const serve = [process.execPath, ...process.execArgv, join(import.meta.dirname, 'serve.ts'), socket, String(port)];
  // In a group of its own, where Ctrl-C does not reach it. It tidies up when its link to this process closes.
  const inside = spawn(...(await offline(serve)), { detached: true, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => inside.connected && inside.disconnect());
  inside.on('message', async (home: string) => {
    // Its call goes through the bridge above, so this process must not block meanwhile.
    const env = { ...process.env, ODCTL_HOME: home };
    await once(spawn(process.execPath, [ODCTL, 'open'], { stdio: 'inherit', env }), 'exit');
    console.log(`\nFor another link, or any other command: ODCTL_HOME=${home} npx odctl open`);
    console.log(`To try the desk device: ODCTL_HOME=${home} npx odctl device simulate`);
    console.log('Ctrl-C ends the demo and removes all that it made.');
  });
  [process.exitCode] = await once(inside, 'exit');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
rmSync(folder, { recursive: true });
process.exit();
