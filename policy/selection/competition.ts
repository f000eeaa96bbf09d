import type { Blocker } from '../blocker.js';
import type { Budget } from '../cluster/budget.js';
import { madeSince } from '../cluster/pod.js';
import { needsOf, whyClosed, type Need } from '../drain/budgets.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { settingsOn } from '../pools.js';
import type { BudgetUse, QueueMeta } from '../queue/queue-meta.js';
import type { InProgress, SelectionState } from './selection-state.js';

const shared = (budget: string, why: string): Blocker => ({
  kind: 'SharedBudget',
  object: budget,
  message: `budget ${budget} ${why}`,
});

interface Use {
  /** The first node in progress that uses the budget, and the first that is still draining. */
  first: string;
  draining: string | undefined;
  /** How many disruptions their drains still need. */
  pods: number;
}

/**
 * Keeps apart nodes that need the same budget. Were both cordoned, each could hold the only place for the
 * other's pods, and neither would ever drain.
 */
export class Competition {
  /** By budget: its users among the first `counted` in progress. Thousands of nodes ask, and few start. */
  private readonly uses = new Map<string, Use>();
  private counted = 0;
  private readonly recovering = new Map<string, Blocker | undefined>();

  constructor(private readonly state: SelectionState) {}

  /** Why a node with these needs must wait for a node that is in progress, or just was. */
  rival(needs: Iterable<Need>): Blocker | undefined {
    for (const { budget, pods } of needs) {
      const use = this.useOf(budget.key);
      if (use?.draining !== undefined && use.pods + pods > budget.allowed)
        return shared(budget.key, `is in use by the drain of ${use.draining}`);
      if (budget.allowed > 0 || budget.healthy >= budget.expected) continue;
      if (!this.recovering.has(budget.key)) this.recovering.set(budget.key, this.recovery(budget, use));
      const blocker = this.recovering.get(budget.key);
      if (blocker) return blocker;
    }
    return undefined;
  }

  private recovery(budget: Budget, use: Use | undefined): Blocker | undefined {
    const node = use?.first ?? lastToUse(budget, this.state.meta, this.state);
    if (node === undefined) return undefined;
    return shared(
      budget.key,
      `has yet to recover from the drain of ${node} (${whyClosed(budget, this.state)})`,
    );
  }

  private useOf(key: string): Use | undefined {
    const { out } = this.state;
    if (this.counted < out.length) {
      for (const started of out.slice(this.counted)) this.count(started);
      this.counted = out.length;
    }
    return this.uses.get(key);
  }

  private count({ entry: { node }, slot, draining }: InProgress): void {
    const needs = draining ? needsOf(this.state.cluster.podsOn(node), this.state) : undefined;
    for (const key of new Set([...slot.budgets, ...(needs?.keys() ?? [])])) {
      const use = this.uses.get(key) ?? { first: node, draining: undefined, pods: 0 };
      if (draining) use.draining ??= node;
      use.pods += needs?.get(key)?.pods ?? 0;
      this.uses.set(key, use);
      this.recovering.delete(key);
    }
  }
}

/** Until when a budget is taken to be recovering from a drain. */
export const recoveryEnds = ({ node, endedAt }: BudgetUse, view: ClusterView): number =>
  endedAt + settingsOn(node, view).drain.timeout;

/** The node that is back, if the pods that it displaced are all that keeps the budget closed. */
export function lastToUse(
  budget: Budget,
  { budgetUses }: Pick<QueueMeta, 'budgetUses'>,
  view: ClusterView,
): string | undefined {
  const use = budgetUses?.findLast(({ budgets }) => budgets.includes(budget.key));
  if (!use || view.now >= recoveryEnds(use, view)) return undefined;
  return view.cluster.unhealthyUnder(budget).every((pod) => madeSince(pod, use.startedAt))
    ? use.node
    : undefined;
}
