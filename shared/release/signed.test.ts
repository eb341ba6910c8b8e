import { expect, test } from 'vitest';
import { z } from 'zod';
import { newSigningKey, openDocument, signDocument } from './signed.ts';

const NOTE = { purpose: 'note', schema: z.object({ text: z.string() }) };
const key = newSigningKey();
const note = { text: 'två\r\nrader' };
const signed = signDocument(NOTE, note, key);

const open = (text: string, publicKey = key.publicKey) => openDocument(NOTE, Buffer.from(text), publicKey, 'the note');
const edited = (changes: object): string => JSON.stringify({ ...JSON.parse(signed), ...changes });

test('a document survives CRLF, a byte order mark and new indentation', () => {
  for (const text of [signed, `\ufeff${signed.replaceAll('\n', '\r\n')}`, edited({})]) expect(open(text)).toEqual(note);
});

test('the key may be in either base64 alphabet', () => {
  expect(open(signed, Buffer.from(key.publicKey, 'base64').toString('base64url'))).toEqual(note);
});

test.each([
  ['a web page', '<html>', 'the note is not JSON'],
  ['a bare document', JSON.stringify(note), 'the note is not signed'],
  ['a changed payload', signed.replace('rader', 'radar'), 'was altered'],
  ['a short signature', edited({ signature: 'AAAA' }), 'was altered'],
  ['another key', signDocument(NOTE, note, newSigningKey()), `another key than ${key.publicKey}`],
  ['another shape', signDocument({ ...NOTE, schema: z.unknown() }, { text: 1 }, key), 'cannot be used: text'],
])('%s is refused', (_, text, message) => {
  expect(() => open(text)).toThrow(message);
});

test('a signature for one purpose serves no other, even under a new label', () => {
  const receipt = signDocument({ ...NOTE, purpose: 'receipt' }, note, key);
  expect(() => open(receipt)).toThrow('signed for another purpose');
  expect(() => open(receipt.replace('receipt', 'note'))).toThrow('was altered');
});
