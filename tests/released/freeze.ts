// Adds to the contract what has become public, and keeps a home of this version if there is none yet.
import { existsSync, writeFileSync } from 'node:fs';
import packageJson from '#package.json' with { type: 'json' };
import { breaks, CONTRACT_FILE, describeContract, releasedContract } from './contract.ts';
import { homeArchive } from './homes.ts';
import { recordHome } from './record-home.ts';

const current = await describeContract();
const broken = breaks(releasedContract(), current);
if (broken.length > 0) {
  console.error(`This would break programs that were written against a release:\n${broken.join('\n')}`);
  process.exit(1);
}
writeFileSync(CONTRACT_FILE, `${current.join('\n')}\n`);
if (!existsSync(homeArchive(packageJson.version))) await recordHome(packageJson.version);
process.exit();
