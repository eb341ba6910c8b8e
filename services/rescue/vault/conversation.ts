import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { travellerSchema } from '#shared/contract/traveller.ts';
import { WORKTREE_ID } from '#shared/contract/wip.ts';
import { items } from '../git/raw.ts';
import type { Entry, Repository } from './repository.ts';

/** A transcript is kept in parts of this size, so that only its last part is stored and sent again as it grows. */
const PART_BYTES = 1024 * 1024;
const ANCHOR_BYTES = 4096;

export const CONVERSATION_REF = /^refs\/conversations\/([a-z0-9_-]{1,64})$/;

export function conversationRef(sessionId: string): string {
  return `refs/conversations/${sessionId}`;
}

const relativePath = z.string().refine((path) => !/^\/|\0|(^|\/)\.\.(\/|$)/.test(path));

/** `session.json`, beside the parts of the transcript. */
export const conversationCopySchema = z.object({
  traveller: travellerSchema,
  machine: z.string(),
  worktreeId: z.string().regex(WORKTREE_ID),
  /** The session's directory within the worktree, and the worktree within the user's home if it lies there. */
  subfolder: relativePath,
  fromHome: relativePath.nullable(),
  /** `anchor` is a hash of the last bytes, which shows whether the file has only grown since. */
  transcript: z.object({ bytes: z.number(), anchor: z.string() }).nullable(),
});
export type ConversationCopy = z.infer<typeof conversationCopySchema>;

/** Stores a session with its transcript, reading only what is new. Null if nothing is. */
export async function storeConversation(
  vault: Repository,
  about: Omit<ConversationCopy, 'transcript'>,
  path: string | null,
  previous?: { commit: string; copy: ConversationCopy },
): Promise<{ commit: string; copy: ConversationCopy } | null> {
  const file = path === null ? null : await open(path);
  try {
    const bytes = file ? (await file.stat()).size : 0;
    const copy = { ...about, transcript: file && { bytes, anchor: await anchorAt(file, bytes) } };
    if (JSON.stringify(copy) === JSON.stringify(previous?.copy)) return null;
    const before = previous?.copy.transcript;
    const hasOnlyGrown =
      file &&
      before &&
      before.bytes > 0 &&
      before.bytes <= bytes &&
      before.anchor === (await anchorAt(file, before.bytes));

    async function* entries(): AsyncGenerator<Entry> {
      yield { path: 'session.json', content: Buffer.from(JSON.stringify(copy, null, 1)) };
      if (hasOnlyGrown)
        yield { path: 'transcript', tree: await vault.git.word(['rev-parse', `${previous?.commit}:transcript`]) };
      for (
        let part = hasOnlyGrown ? Math.floor(before.bytes / PART_BYTES) : 0;
        file && part * PART_BYTES < bytes;
        part++
      ) {
        const content = await readAt(file, part * PART_BYTES, Math.min(PART_BYTES, bytes - part * PART_BYTES));
        yield { path: `transcript/${String(part).padStart(6, '0')}`, content };
      }
    }
    const { id, name } = about.traveller;
    return { copy, commit: await vault.commit(conversationRef(id), { message: `${name}\n`, parents: [] }, entries()) };
  } finally {
    await file?.close();
  }
}

export async function extractTranscript(vault: Repository, commit: string, path: string): Promise<void> {
  const parts = items(await vault.git.run(['ls-tree', commit, 'transcript/']), '\n').map(
    (line) => line.split(/\s/)[2] ?? '',
  );
  async function* content(): AsyncGenerator<Buffer> {
    for (const part of parts) yield* await vault.git.stream(['cat-file', 'blob', part]);
  }
  await pipeline(content, createWriteStream(path, { mode: 0o600 }));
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
