// Nearly half of a start goes to compiling, and Node 20 has no `module.enableCompileCache` to keep the result. So the
// build makes its chunks CommonJS, and they are run from here with the code that V8 made of them before.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { writePrivateFile } from '#shared/home/files.ts';

/** By then a service has started, so what is kept holds the functions that a start calls. */
const SAVE_AFTER_MS = 1500;

/** V8 refuses code that another version or other flags made. */
const VARIANT = [process.version, process.arch, ...process.execArgv].join('').replace(/[^\w.]/g, '');

/** Runs the chunks of one copy of Overdeck. If `compiled` cannot be read or written, they only start more slowly. */
export class Chunks {
  readonly #modules = new Map<string, { exports: unknown }>();
  readonly #unsaved = new Map<string, Script>();

  constructor(private readonly compiled: string) {
    process.on('exit', () => this.#save());
  }

  load(path: string): unknown {
    const loaded = this.#modules.get(path);
    if (loaded) return loaded.exports;
    const module = { exports: {} };
    this.#modules.set(path, module);
    const folder = dirname(path);
    const requirePackage = createRequire(path);
    const require = (name: string): unknown =>
      /^\.\/.*\.cjs$/.test(name) ? this.load(join(folder, name)) : requirePackage(name);
    this.#compile(path).runInThisContext()(module, require, { dirname: folder, url: pathToFileURL(path).href });
    return module.exports;
  }

  #compile(path: string): Script {
    // V8 compares only the length of the source.
    const file = join(this.compiled, `${basename(path)}-${statSync(path).mtimeMs}-${VARIANT}`);
    const cachedData = ifPossible(() => readFileSync(file));
    const source = `(function (module, require, importMeta) { 'use strict'; ${readFileSync(path, 'utf8')}\n})`;
    const script = new Script(source, { filename: path, cachedData });
    if (script.cachedDataRejected !== false) {
      if (this.#unsaved.size === 0) setTimeout(() => this.#save(), SAVE_AFTER_MS).unref();
      this.#unsaved.set(file, script);
    }
    return script;
  }

  #save(): void {
    if (this.#unsaved.size === 0) return;
    // Not its parents, which would bring back a copy that has been removed.
    ifPossible(() => mkdirSync(this.compiled, { mode: 0o700 }));
    ifPossible(() => {
      for (const [file, script] of this.#unsaved) writePrivateFile(file, script.createCachedData());
    });
    this.#unsaved.clear();
  }
}

function ifPossible<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
