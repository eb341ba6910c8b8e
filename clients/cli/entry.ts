#!/usr/bin/env node
// An update cannot rewrite what npm installed. It puts a copy in the home, and the installed command runs that one.
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { resolveHome } from '#shared/home/paths.ts';
import { successorOf } from '#shared/update/copies.ts';
import { ENTRY } from '#shared/update/layout.ts';

const successor = successorOf(dirname(import.meta.dirname), resolveHome());
await (successor ? import(pathToFileURL(join(successor, ENTRY)).href) : import('./main.ts'));
