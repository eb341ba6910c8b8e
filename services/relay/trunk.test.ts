import { expect, test } from 'vitest';
import { BROKEN, Trunk } from './trunk.ts';

test('a trunk lives on beats alone, and closes when the other instance falls silent', () => {
  const near: Trunk = new Trunk({ publish: () => true }, 'far');
  const publish = (_: string, data: Uint8Array): boolean => {
    near.receive(data);
    return true;
  };
  const far = new Trunk({ publish }, 'near');
  for (let beats = 0; beats < 4; beats++) near.beat();
  far.beat();
  for (let beats = 0; beats < 4; beats++) near.beat();
  expect(near.pipe.reason).toBeNull();
  near.beat();
  expect(near.pipe.reason).toBe(BROKEN);
});

test('a frame that NATS does not take closes the trunk', () => {
  const { pipe } = new Trunk({ publish: () => false }, 'far');
  pipe.send(Uint8Array.of(1));
  expect(pipe.reason).toBe(BROKEN);
});
