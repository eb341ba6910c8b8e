import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '#tests/rig/bus.ts';
import { Chunks } from './chunks.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function program() {
  const folder = scratchFolder();
  const [main, word, compiled] = ['main.cjs', 'word.cjs', 'compiled'].map((name) => join(folder, name));
  writeFileSync(main, `module.exports = require('node:path').join(importMeta.dirname, require('./word.cjs'));`);
  writeFileSync(word, `module.exports = 'fig';`);
  const run = (): string => {
    const result = new Chunks(compiled).load(main) as string;
    vi.runAllTimers();
    return result.replace(`${folder}/`, '');
  };
  return { word, compiled, run, kept: () => readdirSync(compiled).map((name) => join(compiled, name)) };
}

test('what was compiled is kept and taken again, but not for a chunk that has changed', () => {
  const { word, run, kept } = program();
  const written = () => kept().map((file) => statSync(file).ino);
  expect(run()).toBe('fig');
  const first = written();
  expect([run(), first.length, written()]).toEqual(['fig', 2, first]);
  writeFileSync(word, readFileSync(word, 'utf8').replace('fig', 'yam'));
  utimesSync(word, 1, 1);
  expect(run()).toBe('yam');
});

test('it runs with kept code that is spoilt, and with nowhere to keep any', () => {
  const { compiled, run, kept } = program();
  run();
  for (const file of kept()) writeFileSync(file, readFileSync(file, 'latin1').replace('fig', 'yam'), 'latin1');
  expect(run()).toBe('fig');
  for (const file of kept()) writeFileSync(file, '');
  expect(run()).toBe('fig');
  rmSync(compiled, { recursive: true });
  writeFileSync(compiled, '');
  expect(run()).toBe('fig');
});
