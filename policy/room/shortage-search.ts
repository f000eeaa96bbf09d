import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { Entry } from '../queue/entry.js';
import { FOR_LOSERS, FOR_SHORTAGES } from './effort.js';
import type { Needs, RoomSurvey } from './survey.js';
import { shortageBlocker } from './words.js';

/**
 * By an entry's index, the shortages that earlier decisions found, and the effort that each took. Nodes that are short
 * of room gather at the front of the queue, and would otherwise use up the effort of every decision. A finding that is
 * out of date only delays its node.
 */
export type KnownShortages = Map<number, { blockers: Blocker[]; cost: number }>;

export const UNCHECKED: Blocker = {
  kind: 'Room',
  object: 'limits.keepRoom',
  message:
    "the check of room has reached its limit of work for one decision, and cannot tell if a budget's pods here have room, so the node goes when no other is in progress",
};

export const STILL_SEARCHING: Blocker = {
  kind: 'Room',
  object: 'limits.keepRoom',
  message:
    'many nodes are short of room for a budget, and the worker is still looking for those that are not',
};

/** One decision's search for the nodes on which a budget's pods are short of room, within a limit of effort. */
export class ShortageSearch {
  /** Whether the next decision will get further down the queue, by what this one has added to the known shortages. */
  hasLearned = false;
  private readonly effort = { left: FOR_SHORTAGES };
  /** The known shortages that this decision checks again. They take turns, in the order of the map. */
  private readonly due = new Set<number>();

  constructor(
    private readonly survey: RoomSurvey,
    open: readonly Entry[],
    private readonly known?: KnownShortages,
  ) {
    if (!known?.size) return;
    const indexes = new Set(open.map(({ index }) => index));
    let share = FOR_LOSERS * FOR_SHORTAGES;
    for (const [index, finding] of [...known]) {
      if (!indexes.has(index)) known.delete(index);
      else if (share > 0) {
        share -= finding.cost;
        this.due.add(index);
        known.delete(index);
        known.set(index, finding);
      }
    }
  }

  get spent(): number {
    return FOR_SHORTAGES - this.effort.left;
  }

  /**
   * Why the node goes last and alone, or only `UNCHECKED`. Once the search has become costly, it spares a node that
   * waits for a budget anyway.
   */
  blockersOn({ index }: Entry, node: Node, needs: Needs, waitsAnyway: () => boolean): Blocker[] {
    const { survey, known, effort } = this;
    const earlier = known?.get(index)?.blockers;
    if (earlier && !this.due.has(index)) return earlier;
    const before = this.spent;
    const isCostly = before > FOR_LOSERS * FOR_SHORTAGES;
    if (isCostly && waitsAnyway()) return [];
    const doubt = earlier ?? [UNCHECKED];
    if (effort.left < 0) return survey.budgetsNeedingRoom(node, needs).length > 0 ? doubt : [];
    const blockers = survey.shortages(node, needs, effort).map((each) => shortageBlocker(node, each, survey));
    if (blockers.length === 0) known?.delete(index);
    else if (effort.left < 0) return doubt;
    else if (known) {
      known.set(index, { blockers, cost: this.spent - before });
      this.hasLearned ||= isCostly && !earlier;
    }
    return blockers;
  }
}
