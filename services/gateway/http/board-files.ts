import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';

/** This code runs from dist/chunks. */
const BOARD_FOLDER = join(import.meta.dirname, '..', 'web');
const FIXED_FILES = ['icon.svg', 'manifest.webmanifest', 'service-worker.js'];

/** The board's own code, which is the same for everyone and holds no data. It has to load before it can sign in. */
export async function serveBoardFiles(app: FastifyInstance): Promise<void> {
  await app.register(fastifyStatic, { root: BOARD_FOLDER, serve: false, preCompressed: true });
  const open = { config: { tokenless: true } } as const;
  app.get('/', open, (_, reply) => reply.sendFile('index.html'));
  for (const name of FIXED_FILES) app.get(`/${name}`, open, (_, reply) => reply.sendFile(name));
  // These have a hash of their content in their names.
  app.get<{ Params: { name: string } }>('/assets/:name(^[\\w-][\\w.-]*$)', open, ({ params }, reply) =>
    reply.sendFile(`assets/${params.name}`, { maxAge: '1y', immutable: true }),
  );
}
