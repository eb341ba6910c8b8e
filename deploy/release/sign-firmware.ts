import { type PublishOptions, publishImage } from './publish-image.ts';
import { announce, fail, fromCaller, publishingCommand } from './publishing.ts';

await publishingCommand('sign-firmware')
  .argument('<image>', 'an application image, such as firmware/esp32/build/overdeck.bin', fromCaller)
  .option('--product <name>', 'the product that its devices greet as', 'overdeck')
  .action(async (image: string, options: PublishOptions) => {
    const published = await publishImage(image, options);
    announce(options.product, published, options, { device: { firmware: published.channel } });
  })
  .parseAsync()
  .catch(fail);
