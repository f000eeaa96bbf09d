import pLimit from 'p-limit';
import type { Blocker } from '../../policy/blocker.js';
import type { Answer } from './guard.js';

const ASK_EVERY = 4000;
const FORGET_AFTER = 10 * 60_000;

interface Known {
  blockers: Blocker[];
  at: number;
  asking?: Promise<void>;
}

/** Turns a slow question, which must not throw, into a guard's instant answers. */
export class Polled {
  private readonly known = new Map<string, Known>();
  private readonly limit = pLimit(8);

  /** A yes that is older than `yesHolds` starts nothing. */
  constructor(private readonly yesHolds: number) {}

  answer(key: string, ask: () => Promise<Blocker[]>): Answer {
    const now = Date.now();
    const known = this.known.get(key) ?? this.remember(key, now);
    const stale = now - known.at >= (known.blockers.length > 0 ? ASK_EVERY : this.yesHolds);
    if (stale) {
      known.asking ??= this.limit(ask).then((blockers) => {
        Object.assign(known, { blockers, at: Date.now(), asking: undefined });
      });
    }
    return {
      blockers: known.blockers,
      asking: known.asking,
      again: known.asking ? Infinity : known.at + ASK_EVERY,
    };
  }

  private remember(key: string, now: number): Known {
    for (const [other, { at, asking }] of this.known)
      if (!asking && now - at > FORGET_AFTER) this.known.delete(other);
    const known = { blockers: [], at: -Infinity };
    this.known.set(key, known);
    return known;
  }
}
