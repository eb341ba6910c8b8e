import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter } from './lines.ts';

test('lines and their lengths do not depend on where the chunks end', () => {
  const MAX_BYTES = 24;
  const line = fc.string({ unit: fc.constantFrom('a', 'é', '日', '🙂', '\r', '\u2028'), maxLength: 16 });
  fc.assert(
    fc.property(fc.array(line), fc.infiniteStream(fc.integer({ min: 1, max: 40 })), (texts, sizes) => {
      const whole = texts.map((text) => `${text}\n`);
      const bytes = Buffer.from(whole.join(''));
      const splitter = new LineSplitter(MAX_BYTES);
      const lines = [];
      for (let at = 0; at < bytes.length; ) {
        const chunk = Buffer.from(bytes.subarray(at, at + sizes.next().value));
        lines.push(...splitter.push(chunk));
        at += chunk.fill(0).length;
      }
      expect(lines).toEqual(
        whole.map((text) => ({
          text: Buffer.byteLength(text) > MAX_BYTES ? null : text,
          bytes: Buffer.byteLength(text),
        })),
      );
      expect(splitter.heldBytes).toBe(0);
    }),
  );
});
