import type { Blocker, BlockerKind } from '../blocker.js';
import { byPrecedence } from '../queue/entry.js';
import { crowding } from './groups.js';
import type { PoolSlots } from './pool-limit.js';
import type { Contender } from './rank.js';
import type { SelectionState } from './selection-state.js';

/** After so many nodes have started ahead of an entry (or two per slot, if that is more), later ones that compete with it must wait. */
export const MAX_PASSED_OVER = 8;
/** Being passed over is counted only for this many entries at the front of the queue, which keeps a decision small. */
const COUNTED = 20;

/** The entries of a round that could go but for a node in progress. It sees to it that none is passed over for ever. */
export class PassedOver {
  private readonly waiting: (Contender & { waitsFor: BlockerKind })[] = [];
  /** Made when first needed, since it may count every member and most rounds have no entry with precedence. */
  private crowding: ReturnType<typeof crowding> | undefined;

  constructor(
    private readonly state: SelectionState,
    private readonly slots: number,
    private readonly poolSlots: PoolSlots,
  ) {}

  get indexes(): number[] {
    return this.waiting.map(({ entry }) => entry.index);
  }

  get isEmpty(): boolean {
    return this.waiting.length === 0;
  }

  /** Whether it counts no further entry. */
  get isFull(): boolean {
    return this.waiting.length >= COUNTED;
  }

  add(contender: Contender, { kind }: Blocker): void {
    if (!this.isFull) this.waiting.push({ ...contender, waitsFor: kind });
  }

  /** A node waits if it would take what an entry ahead needs, and that one has priority or was passed over too often. */
  precedence({ entry, node, needs, apps }: Contender): Blocker | undefined {
    const bound = Math.max(MAX_PASSED_OVER, 2 * this.slots);
    for (const ahead of this.waiting) {
      if (byPrecedence(ahead.entry, entry) >= 0 && ahead.entry.passedOver < bound) continue;
      const waitsForBudget = ahead.waitsFor === 'SharedBudget' || ahead.waitsFor === 'DefaultBudget';
      this.crowding ??= crowding(this.state);
      const { place: inGroup, group } = this.crowding(node, ahead.node);
      const place = inGroup || this.poolSlots.takesLast(node, ahead.node);
      const contested =
        (ahead.waitsFor === 'Room' && this.state.room.compete(node, ahead.node)) ||
        // To keep budgets for a whole rack that waits its turn would leave the other racks idle.
        (waitsForBudget && [...needs.keys()].some((budget) => ahead.needs.has(budget))) ||
        (waitsForBudget && [...apps().keys()].some((app) => ahead.apps().has(app))) ||
        (place && (waitsForBudget || ahead === this.waiting[0])) ||
        // Finishing a rack is the point of `maxGroups`, but later requests may not keep it busy for ever.
        (group && entry.request !== ahead.entry.request);
      const message = `${ahead.node.name} is ahead in the queue, and the two cannot be out together`;
      if (contested) return { kind: 'Turn', object: ahead.node.name, message };
    }
    return undefined;
  }
}
