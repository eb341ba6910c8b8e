import { createHash } from 'node:crypto';
import { type FileHandle, open, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { items } from '../git/raw.ts';
import type { Entry, Repository } from './repository.ts';

/** A file is kept in parts of this size, so that only its last part is stored and sent again as it grows. */
const PART_BYTES = 1024 * 1024;
const ANCHOR_BYTES = 4096;

/** How much of a file is stored. `anchor` is a hash of the last bytes, which shows whether the file has only grown since. */
export const extentSchema = z.object({ bytes: z.number(), anchor: z.string() });
export type Extent = z.infer<typeof extentSchema>;

export async function extentOf(path: string, maxBytes = Number.POSITIVE_INFINITY): Promise<Extent> {
  const file = await open(path);
  try {
    const bytes = Math.min((await file.stat()).size, maxBytes);
    return { bytes, anchor: await anchorAt(file, bytes) };
  } finally {
    await file.close();
  }
}

/** The entries that put a file's parts in `folder`. If it has only grown since `before`, just the new parts are read. */
export async function* partsOf(
  { path, bytes }: { path: string; bytes: number },
  folder: string,
  before?: Extent & { tree: string },
): AsyncGenerator<Entry> {
  const file = await open(path);
  try {
    const hasOnlyGrown = before && before.bytes <= bytes && before.anchor === (await anchorAt(file, before.bytes));
    if (hasOnlyGrown) yield { path: folder, tree: before.tree };
    for (let part = hasOnlyGrown ? Math.floor(before.bytes / PART_BYTES) : 0; part * PART_BYTES < bytes; part++) {
      const content = await readAt(file, part * PART_BYTES, Math.min(PART_BYTES, bytes - part * PART_BYTES));
      yield { path: `${folder}/${String(part).padStart(6, '0')}`, content };
    }
  } finally {
    await file.close();
  }
}

/** The id of each tree or blob of a commit, by its path. */
export async function objectsIn(
  vault: Repository,
  commit: string,
  kind: 'tree' | 'blob',
): Promise<Map<string, string>> {
  const lines = items(await vault.git.run(['ls-tree', '-r', '-t', commit]), '\n').map((line) => line.split(/\s/));
  return new Map(lines.flatMap(([, type, id = '', path = '']) => (type === kind ? [[path, id]] : [])));
}

/** Writes the parts in `folder` to a new file. */
export async function joinParts(
  vault: Repository,
  blobs: Map<string, string>,
  folder: string,
  path: string,
): Promise<void> {
  async function* content(): AsyncGenerator<Buffer> {
    for (const [part, id] of blobs)
      if (part.startsWith(`${folder}/`)) yield* await vault.git.stream(['cat-file', 'blob', id]);
  }
  await writeFile(path, content(), { mode: 0o600, flag: 'wx' });
}

async function anchorAt(file: FileHandle, end: number): Promise<string> {
  const length = Math.min(ANCHOR_BYTES, end);
  return createHash('sha256')
    .update(await readAt(file, end - length, length))
    .digest('hex');
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  if (bytesRead < length) throw new Error('the transcript was cut short while it was being copied');
  return buffer;
}
