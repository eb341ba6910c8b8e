import { resolve } from 'node:path';
import { Command } from 'commander';
import { ERROR_CODES, toOverdeckError } from '#shared/contract/errors.ts';
import { type PublishOptions, publishImage } from '#shared/device/publish.ts';
import { toJson } from '#shared/home/json-file.ts';

async function publish(image: string, options: PublishOptions): Promise<void> {
  const { version, channel, isKeyNew } = await publishImage(image, options);
  if (isKeyNew) console.error(`Made the key ${options.key}. Keep it secret, and keep a copy.`);
  console.error(`Signed ${options.product} ${version}. This in a deck's config.json makes it follow the folder:`);
  process.stdout.write(toJson({ device: { firmware: channel } }));
}

/** npm runs a script in the package's folder, wherever it was called from. */
function fromCaller(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

try {
  await new Command('npm run sign-firmware --')
    .argument('<image>', 'an application image, such as firmware/esp32/build/overdeck.bin', fromCaller)
    .requiredOption('--key <file>', 'the signing key; it is made if there is none', fromCaller)
    .requiredOption('--out <dir>', 'the folder to publish in', fromCaller)
    .option('--product <name>', 'the product that its devices greet as', 'overdeck')
    .exitOverride(({ exitCode }) => process.exit(exitCode && ERROR_CODES.INVALID.exit))
    .action(publish)
    .parseAsync();
} catch (thrown) {
  const { code, message } = toOverdeckError(thrown);
  console.error(message);
  process.exitCode = ERROR_CODES[code].exit;
}
