import type { Decision } from './decision.js';
import type { Entry } from './entry.js';
import type { Head } from './head.js';

/** Entries that come due this close together go in one notice. */
const TOGETHER = 0.1;

/** Who has needed attention for one of the `blockedAfter` times and not been notified; else when someone will. */
export function longBlocked(
  head: Head,
  open: readonly Entry[],
  thresholds: readonly number[],
  now: number,
): { due?: Decision['longBlocked']; nextAt: number } {
  let nextAt = Infinity;
  for (const after of thresholds.toSorted((a, b) => a - b)) {
    const dueAt = ({ blocked }: Pick<Entry, 'blocked'>): number =>
      blocked && blocked.notified < after ? blocked.since + after : Infinity;
    const first = open.reduce((soonest, entry) => Math.min(soonest, dueAt(entry)), dueAt(head));
    const sendAt = first + Math.min(after * TOGETHER, 60_000);
    if (sendAt <= now) {
      const indexes = open.filter((entry) => dueAt(entry) <= now).map(({ index }) => index);
      return { due: { after, indexes, queue: dueAt(head) <= now }, nextAt: now };
    }
    nextAt = Math.min(nextAt, sendAt);
  }
  return { nextAt };
}
