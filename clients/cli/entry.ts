#!/usr/bin/env node
// An update cannot rewrite what npm installed. It puts a copy in the home, and the installed command runs that one.
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { resolveHome } from '#shared/home/paths.ts';
import { successorOf } from '#shared/update/copies.ts';
import { COMPILED_CODE, ENTRY } from '#shared/update/layout.ts';
import { Chunks } from './chunks.ts';

/** The build fills this in: the file that it made of main.ts. */
declare const MAIN_CHUNK: string;

const root = dirname(import.meta.dirname);
const successor = successorOf(root, resolveHome());
if (successor) await import(pathToFileURL(join(successor, ENTRY)).href);
else new Chunks(join(root, COMPILED_CODE)).load(join(root, MAIN_CHUNK));
