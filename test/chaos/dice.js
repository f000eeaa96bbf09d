import { createHash } from 'node:crypto';

/** Seeded choices. Each lane of a run has its own, so that one lane's pace does not change another's choices. */
export class Dice {
  #seed;
  #rolls = 0;

  constructor(seed, lane) {
    this.#seed = `${seed} ${lane}`;
  }

  /** A whole number from `least` to `most`. */
  between(least, most) {
    const roll = createHash('sha256').update(`${this.#seed} ${this.#rolls++}`).digest().readUInt32BE();
    return least + (roll % (most - least + 1));
  }

  pick(items) {
    return items[this.between(0, Math.max(0, items.length - 1))];
  }

  shuffle(items) {
    const ranked = items.map((item) => [this.between(0, 2 ** 30), item]);
    return ranked.sort(([a], [b]) => a - b).map(([, item]) => item);
  }

  /** Deals the items for ever, each once before any comes again, so that a short run meets them all. */
  *deck(items) {
    while (items.length > 0) yield* this.shuffle(items);
  }
}
