import { writeFileSync } from 'node:fs';
import { protocolJsonSchema } from '#shared/provider/json-schema.ts';

writeFileSync('docs/provider-protocol.schema.json', JSON.stringify(protocolJsonSchema()));
