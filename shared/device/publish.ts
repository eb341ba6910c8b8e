import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OverdeckError } from '../contract/errors.ts';
import type { FirmwareChannel } from '../home/config.ts';
import { createPrivateFile } from '../home/files.ts';
import { readJsonFile, toJson } from '../home/json-file.ts';
import { newSigningKey, openDocument, signDocument, signingKeySchema } from '../release/signed.ts';
import { isPlainVersion, isUpgrade } from '../release/version.ts';
import { readImage, sha256Of } from './image.ts';
import { FIRMWARE_MANIFEST, type Releases } from './releases.ts';

export interface PublishOptions {
  /** The file of the signing key, which is made if there is none. */
  key: string;
  out: string;
  product: string;
}

/** Copies an image into a folder, and signs for it in the folder's manifest. Other products' releases stay. */
export async function publishImage(
  imageFile: string,
  { key: keyFile, out, product }: PublishOptions,
): Promise<{ version: string; channel: FirmwareChannel; isKeyNew: boolean }> {
  if (!/^[\w-]+$/.test(product)) throw new OverdeckError('INVALID', '--product takes letters, digits, - and _.');
  const { version, bytes } = await readImage(imageFile);
  if (!isPlainVersion(version))
    throw new OverdeckError('FAILED', `${imageFile} is a development build, ${version}, which no device is offered.`);

  const manifest = join(out, 'manifest.json');
  const hasManifest = existsSync(manifest);
  const isKeyNew = !existsSync(keyFile);
  if (hasManifest && isKeyNew)
    throw new OverdeckError('NOT_FOUND', `there is no key ${keyFile}. Name the one that signed ${manifest}.`);
  mkdirSync(dirname(keyFile), { recursive: true });
  if (isKeyNew) createPrivateFile(keyFile, toJson(newSigningKey()));
  const key = readJsonFile(keyFile, signingKeySchema);
  // Checked like any other, or what someone had slipped into the folder would get our signature.
  const releases: Releases = hasManifest
    ? openDocument(FIRMWARE_MANIFEST, readFileSync(manifest), key.publicKey, manifest)
    : {};

  const release = { version, url: `${product}-${version}.bin`, sha256: sha256Of(bytes), size: bytes.length };
  const earlier = Object.hasOwn(releases, product) && releases[product];
  if (earlier && earlier.sha256 !== release.sha256 && !isUpgrade(earlier.version, version))
    throw new OverdeckError('CONFLICT', `${manifest} has ${product} ${earlier.version}. Build a higher version.`);

  // The image first, so that a reader of the folder never sees a manifest without it.
  mkdirSync(out, { recursive: true });
  writeFileSync(join(out, release.url), bytes);
  writeFileSync(`${manifest}.new`, signDocument(FIRMWARE_MANIFEST, { ...releases, [product]: release }, key));
  renameSync(`${manifest}.new`, manifest);
  return { version, channel: { manifest, publicKey: key.publicKey }, isKeyNew };
}
