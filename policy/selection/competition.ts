import type { Blocker } from '../blocker.js';
import type { Budget } from '../cluster/budget.js';
import { needsOf, whyClosed, type Need } from '../drain/budgets.js';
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

  /** Why a node with these needs must wait for a node that is in progress, or just was. */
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
      if (budget.allowed > 0 || budget.healthy >= budget.expected) continue;
      const node = users[0]?.entry.node ?? this.lastToDrawOn(budget);
      if (node === undefined) continue;
      return shared(key, `has yet to recover from the drain of ${node} (${whyClosed(budget, this.round)})`);
    }
    return undefined;
  }

  /** The node that is back, if the pods that it displaced are all that keeps the budget closed. */
  private lastToDrawOn(budget: Budget): string | undefined {
    const { head, cluster, settings, now } = this.round;
    const draw = head.draws?.findLast(({ budgets }) => budgets.includes(budget.key));
    if (!draw || now >= draw.endedAt + settings.drain.timeout) return undefined;
    // Kubernetes keeps whole seconds.
    const displaced = cluster
      .unhealthyUnder(budget)
      .every(({ createdAt }) => createdAt > draw.startedAt - 1000);
    return displaced ? draw.node : undefined;
  }

  private stillNeeds({ entry: { node }, draining }: Out, budget: string): number {
    if (!draining) return 0;
    let needs = this.remaining.get(node);
    if (!needs) this.remaining.set(node, (needs = needsOf(this.round.cluster.podsOn(node), this.round)));
    return needs.get(budget)?.pods ?? 0;
  }
}
