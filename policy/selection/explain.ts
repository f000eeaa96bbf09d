import { condense, isTurn, sameBlockers, type Blocker } from '../blocker.js';
import type { Decision } from '../queue/decision.js';
import type { Entry } from '../queue/entry.js';

/** Blockers that only say who goes first change with every start, so only this many entries at the front keep them. */
export const TURNS_SHOWN = 100;
export const PER_DECISION = 1000;

/** The entries whose blockers, as the queue holds them, are out of date. */
export function changedBlockers(
  { blockers }: { blockers: ReadonlyMap<number, Blocker[]> },
  open: readonly Entry[],
): NonNullable<Decision['blockers']> {
  const changed = [];
  for (const [position, entry] of open.entries()) {
    const found = blockers.get(entry.index);
    if (!found || found.length + entry.blockers.length === 0) continue;
    const kept = condense(position < TURNS_SHOWN ? found : found.filter((blocker) => !isTurn(blocker)));
    if (!sameBlockers(kept, entry.blockers)) changed.push({ index: entry.index, blockers: kept });
    if (changed.length === PER_DECISION) break;
  }
  return changed;
}
