import { createHash } from 'node:crypto';

/** Seeded choices. Each actor has dice of its own, so what one draws does not depend on when the others do. */
export class Dice {
  #draws = 0;

  constructor(
    private readonly seed: number,
    private readonly actor: string,
  ) {}

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    const digest = createHash('sha256')
      .update(`${this.seed} ${this.actor} ${this.#draws++}`)
      .digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
