import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeFrame, encodeFrame } from './terminal.ts';

const number = fc.nat(65_535);
const plain = { noNullPrototype: true };
const frames = fc.oneof(
  fc.record({ type: fc.constant('screen'), cols: number, rows: number, bytes: fc.uint8Array() }, plain),
  fc.record({ type: fc.constantFrom('output', 'keys', 'paste'), bytes: fc.uint8Array() }, plain),
  fc.record({ type: fc.constant('resize'), cols: number, rows: number }, plain),
  fc.record({ type: fc.constant('ack'), frames: number }, plain),
);

test('a frame comes back as it went, wherever it lies in its buffer', () => {
  fc.assert(
    fc.property(frames, fc.nat(8), (frame, offset) => {
      expect(decodeFrame(new Uint8Array([...new Uint8Array(offset), ...encodeFrame(frame)]).subarray(offset))).toEqual(
        frame,
      );
    }),
  );
});

test('the layout is the documented one', () => {
  expect([...encodeFrame({ type: 'screen', cols: 300, rows: 40, bytes: Uint8Array.of(65) })]).toEqual([
    1, 1, 44, 0, 40, 65,
  ]);
  expect([2, 3, 4].map((code) => decodeFrame(Uint8Array.of(code))?.type)).toEqual(['output', 'keys', 'paste']);
  expect(decodeFrame(Uint8Array.of(5, 0, 80, 0, 24))).toEqual({ type: 'resize', cols: 80, rows: 24 });
  expect(decodeFrame(Uint8Array.of(6, 0, 9))).toEqual({ type: 'ack', frames: 9 });
});

test('any bytes are a frame that encodes to them again, an unknown frame, or an error of ours', () => {
  fc.assert(
    fc.property(fc.nat(8), fc.uint8Array({ maxLength: 6 }), (code, rest) => {
      const bytes = Uint8Array.of(code, ...rest);
      let frame: ReturnType<typeof decodeFrame>;
      try {
        frame = decodeFrame(bytes);
      } catch (error) {
        return void expect(error.code).toMatch(/^(INVALID|TOO_LARGE)$/);
      }
      expect(frame && encodeFrame(frame)).toEqual(code >= 1 && code <= 7 ? bytes : null);
    }),
  );
});
