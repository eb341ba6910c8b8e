// Gets the programs that the benchmarks compare Overdeck with.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ensurePrograms } from '#services/supervisor/prerequisites.ts';
import { findProgram } from '#shared/exec/find-program.ts';
import { findTtyd, TTYD_PREFIX } from './ttyd.ts';

execFileSync('npm', ['install', '--silent', '--no-package-lock', '--prefix', join(import.meta.dirname, 'peers')], {
  stdio: 'inherit',
});

await ensurePrograms({ ansible: 'ansible-core' }, console.error).catch(({ message }) => console.error(message));

if (!findTtyd()) {
  // Debian 12 has no package of it.
  const micromamba = findProgram('micromamba');
  if (micromamba) execFileSync(micromamba, ['create', '-qy', '-p', TTYD_PREFIX, '-c', 'conda-forge', 'ttyd']);
  else await ensurePrograms({ ttyd: 'ttyd' }, console.error).catch(({ message }) => console.error(message));
}
