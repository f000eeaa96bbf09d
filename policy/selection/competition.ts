import type { Blocker } from '../blocker.js';
import { needsOf, type Need } from '../drain/budgets.js';
import type { Out, Round } from './situation.js';

const shared = (budget: string, why: string): Blocker => ({
  kind: 'SharedBudget',
  object: budget,
  message: `budget ${budget} ${why}`,
});

/**
 * Keeps apart nodes that draw on the same budget. Were both cordoned, each could hold the only place for the
 * other's pods, and neither would ever drain.
 */
export class Competition {
  private readonly remaining = new Map<string, Map<string, Need>>();

  constructor(private readonly round: Round) {}

  /** Why a node with these needs must wait for a node in progress. */
  rival(needs: Iterable<Need>): Blocker | undefined {
    for (const { budget, pods } of needs) {
      const { key } = budget;
      const users = this.round.out.filter(
        (out) => out.slot.budgets.includes(key) || this.stillNeeds(out, key) > 0,
      );
      const draining = users.find((out) => out.draining);
      const total = users.reduce((sum, out) => sum + this.stillNeeds(out, key), pods);
      if (draining && total > budget.allowed)
        return shared(key, `is in use by the drain of ${draining.entry.node}`);
      if (users[0] && budget.allowed <= 0 && budget.healthy < budget.expected) {
        return shared(key, `has yet to recover from the drain of ${users[0].entry.node}`);
      }
    }
    return undefined;
  }

  private stillNeeds({ entry: { node }, draining }: Out, budget: string): number {
    if (!draining) return 0;
    let needs = this.remaining.get(node);
    if (!needs) this.remaining.set(node, (needs = needsOf(this.round.cluster.podsOn(node), this.round)));
    return needs.get(budget)?.pods ?? 0;
  }
}
