import type { OutletOptions } from './outlet.ts';
import { publishBuild } from './publish-build.ts';
import { announce, fail, publishingCommand } from './publishing.ts';

await publishingCommand('release')
  .action(async (options: OutletOptions) => {
    const published = await publishBuild(process.cwd(), options);
    announce('Overdeck', published, options, { update: published.channel });
  })
  .parseAsync()
  .catch(fail);
