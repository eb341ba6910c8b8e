import { NOTHING } from '../git/objects.ts';
import { inChunks } from '../local/transfers.ts';
import type { Peers } from '../peers.ts';
import type { Repository } from '../vault/repository.ts';

/** Sends commits of the hub's vault to a machine, with all that they reach. Returns the transfer that it may then use. */
export async function deliver(
  keeper: ReturnType<Peers['keeper']>,
  from: Repository,
  commits: string[],
): Promise<string> {
  const { bytes, shallow } = await from.pack(commits, NOTHING);
  try {
    const transfer = await keeper.beginPack.mutate({ commits, shallow });
    for await (const chunk of inChunks(bytes))
      await keeper.writePack.mutate({ transfer, chunk: chunk.toString('base64') });
    return transfer;
  } finally {
    bytes.destroy();
  }
}
