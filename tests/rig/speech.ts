import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

const RATE = 16_000;
const PAUSE = Buffer.alloc(0.3 * RATE * 2);
const WAV_HEADER_BYTES = 44;

/** A sentence in flite's voice, as a device's microphone would give it: 16-bit mono at 16 kHz. */
export async function speech(sentence: string): Promise<Buffer> {
  const script = 'flite -voice slt -t "$1" -o /dev/stdout | cat';
  const { stdout } = await promisify(execFile)('sh', ['-c', script, 'sh', sentence], { encoding: 'buffer' });
  return Buffer.concat([PAUSE, stdout.subarray(WAV_HEADER_BYTES), PAUSE]);
}

/** A real pocketsphinx that can tell these sentences apart. With no grammar it mishears too much for a test. */
export function pocketsphinx(folder: string, sentences: string[]): [string, ...string[]] {
  const grammar = join(folder, 'sentences.gram');
  writeFileSync(grammar, `#JSGF V1.0;\ngrammar sentences;\npublic <sentence> = ${sentences.join(' | ')};\n`);
  return ['pocketsphinx_continuous', '-infile', '{wav}', '-jsgf', grammar, '-logfn', '/dev/null'];
}
