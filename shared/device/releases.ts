import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { OverdeckError } from '../contract/errors.ts';
import type { FirmwareChannel } from '../home/config.ts';
import type { Home } from '../home/paths.ts';
import { download, nameOf } from '../release/download.ts';
import { type DocumentKind, openDocument } from '../release/signed.ts';
import { isUpgrade } from '../release/version.ts';
import { describeImage, MAX_IMAGE_BYTES, sha256Of } from './image.ts';

const MANIFEST_LIMITS = { maxBytes: 64 * 1024, timeoutMs: 15_000 };
const IMAGE_TIMEOUT_MS = 120_000;

/** The variants of the round ESP32-S3 board, as `hello.hw` names them. One image serves both. */
const KNOWN_HARDWARE = ['cst9217+axp2101', 'cst816s'];
/** These have an ESP32-P4, on which the image does not boot. */
const OTHER_BOARDS = ['pro', 'max'];

const releaseSchema = z.object({
  version: z.string().regex(/^[!-~]{1,31}$/, 'use up to 31 ASCII characters, with no space'),
  url: z.string().min(1),
  sha256: z.string().regex(/^[0-9a-f]{64}$/, 'give 64 hex digits, in lower case'),
  size: z.number().int().positive().max(MAX_IMAGE_BYTES),
});

/** In a manifest `url` may be relative to it. `fetchReleases` makes it absolute. */
export type Release = z.infer<typeof releaseSchema>;

/** The latest release of each product: `overdeck` is our firmware, and `harness` the stock one. */
export type Releases = Record<string, Release>;

export const FIRMWARE_MANIFEST: DocumentKind<Releases> = {
  purpose: 'overdeck firmware manifest 1',
  schema: z.record(z.string(), releaseSchema),
};

/** The part of a device's `hello` that decides what it is offered. */
export interface Greeting {
  product: string;
  fw: string;
  hw?: string;
  board?: string;
}

/** Reads the channel's manifest, and throws unless the channel's key has signed it. */
export async function fetchReleases({ manifest, publicKey }: FirmwareChannel, home: Home): Promise<Releases> {
  const address = /^https?:\/\//i.test(manifest) ? URL.parse(manifest) : pathToFileURL(resolve(home.root, manifest));
  if (!address) throw new OverdeckError('FAILED', `device.firmware.manifest in ${home.config} is not a valid address.`);
  const name = `the firmware manifest ${nameOf(address)}`;
  const releases = openDocument(FIRMWARE_MANIFEST, await download(address, MANIFEST_LIMITS), publicKey, name);

  const locate = ({ url }: Release): string => {
    const image = URL.parse(url, address.href);
    // A manifest from the web may not name a file on this computer.
    if (image && ['http:', 'https:', address.protocol].includes(image.protocol)) return image.href;
    throw new OverdeckError('FAILED', `${name} names an image at "${url}", which is neither beside it nor on the web.`);
  };
  return Object.fromEntries(
    Object.entries(releases).map(([product, release]) => [product, { ...release, url: locate(release) }]),
  );
}

/** The update to offer a device that greeted with `hello`, if there is one. */
export function releaseFor(releases: Releases, { product, fw, hw = '', board = '' }: Greeting): Release | null {
  const release = Object.hasOwn(releases, product) ? releases[product] : undefined;
  const bootsThere = KNOWN_HARDWARE.includes(hw) && !OTHER_BOARDS.includes(board);
  return release && bootsThere && isUpgrade(fw, release.version) ? release : null;
}

/** The image of a release from `fetchReleases`. Throws unless it is the very one that was signed for. */
export async function fetchImage({ url, size, sha256, version }: Release): Promise<Buffer> {
  const address = new URL(url);
  const name = `the firmware image ${nameOf(address)}`;
  const mismatch = (problem: string): OverdeckError => new OverdeckError('FAILED', `${name} ${problem}.`);

  const image = await download(address, { maxBytes: size, timeoutMs: IMAGE_TIMEOUT_MS });
  if (image.length !== size) throw mismatch(`has ${image.length} bytes, but its manifest says ${size}`);
  if (sha256Of(image) !== sha256) throw mismatch('does not have the SHA-256 that its manifest gives');
  const own = describeImage(image, name).version;
  if (own !== version) throw mismatch(`is version ${own}, but its manifest says ${version}`);
  return image;
}
