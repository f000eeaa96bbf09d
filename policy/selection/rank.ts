import type { Blocker } from '../blocker.js';
import type { Need } from '../drain/budgets.js';
import { UNCHECKED } from '../room/shortage-search.js';
import type { Candidate } from './selection-state.js';

/** A queued entry that nothing on its own node holds. */
export interface Contender extends Candidate {
  needs: Map<string, Need>;
  /** By app: how many of its pods a default budget protects. Most of a long queue is never asked. */
  apps: () => ReadonlyMap<string, number>;
  /** It has running work, which it would wait for in its slot. */
  busy: boolean;
  /** One of its budgets allows nothing, and not because of this queue. */
  probe: boolean;
  /** Why its drain cannot finish, if a budget's pods have too little room elsewhere. */
  shortages: Blocker[];
}

/**
 * Lower goes first. A first attempt may well succeed, and each node has only one. Attempts that may fail for ever share
 * the last rank, where they take turns.
 */
export const RANK = {
  worker: 0,
  firstProbe: 1,
  controlPlane: 2,
  firstBusy: 3,
  firstShortOfRoom: 4,
  inTurn: 5,
};

export function rank({ controlPlane, probe, busy, entry, shortages }: Contender): number {
  const first = entry.failedAttempts === 0;
  // A node that could not be checked most likely has room, so its first attempt ranks like that of a probe.
  const unchecked = first && shortages.includes(UNCHECKED);
  if (shortages.length > 0 && !unchecked) return first ? RANK.firstShortOfRoom : RANK.inTurn;
  if (busy) return first ? RANK.firstBusy : RANK.inTurn;
  if (controlPlane) return probe ? RANK.inTurn : RANK.controlPlane;
  return !probe && !unchecked ? RANK.worker : first ? RANK.firstProbe : RANK.inTurn;
}

/** Of those that take turns, the one that has been without a slot for longest is next. */
export const byRank = (a: Contender, b: Contender): number =>
  rank(a) - rank(b) || (rank(a) === RANK.inTurn ? a.entry.since - b.entry.since : 0);
