import type { Blocker } from '../blocker.js';
import type { Budget } from '../cluster/budget.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Pod } from '../cluster/pod.js';
import { janitorHint } from '../janitors/hints.js';
import { settingsOn } from '../pools.js';
import type { ClusterView } from './cluster-view.js';
import { isProtected, treatmentOf } from './treatment.js';
import { isWorker } from './workers.js';

/** How many disruptions a drain needs of one budget. */
export interface Need {
  budget: Budget;
  pods: number;
}

/** Whether evicting the pod uses up one of the budget's disruptions, by the API server's own rules. */
function needsAllowance(pod: Pod, budget: Budget): boolean {
  if (pod.phase === 'Pending') return false;
  if (pod.ready) return true;
  return !budget.alwaysAllowUnhealthy && !(budget.healthy >= budget.desired && budget.desired > 0);
}

/** Whether the pod may leave only as its budget allows. The queue's own workers may, in any namespace. */
export const budgetsBind = (pod: Pod, view: ClusterView): boolean =>
  isProtected(view.cluster.namespaces.get(pod.namespace), settingsOn(pod.node, view)) ||
  isWorker(pod, view.workers);

/** What evicting these pods would ask of the budgets that a drain must respect, by budget. */
export function needsOf(pods: readonly Pod[], view: ClusterView): Map<string, Need> {
  const { cluster } = view;
  const needs = new Map<string, Need>();
  for (const pod of pods) {
    if (treatmentOf(pod, settingsOn(pod.node, view)) !== 'evict') continue;
    const budgets = cluster.budgetsOf(pod);
    if (budgets.length === 0 || !budgetsBind(pod, view)) continue;
    for (const budget of budgets) {
      if (needsAllowance(pod, budget))
        needs.set(budget.key, { budget, pods: (needs.get(budget.key)?.pods ?? 0) + 1 });
    }
  }
  return needs;
}

/** Those of the budgets that allow nothing. */
export const closedBudgets = (needs: ReadonlyMap<string, Need>): Budget[] =>
  [...needs.values()].map(({ budget }) => budget).filter(({ allowed }) => allowed <= 0);

/** The keys of the budgets that allow nothing for want of a pod that was already there at that time. */
export const closedSince = (time: number, cluster: Cluster): string[] =>
  [...cluster.budgets.values()]
    .filter((budget) => budget.allowed <= 0)
    .filter((budget) =>
      cluster.unhealthyUnder(budget).some((pod) => !pod.terminatingSince && pod.createdAt <= time),
    )
    .map(({ key }) => key);

/** Whether the budget, as it is written now, would allow nothing even with every pod healthy. */
export const needsEveryPod = ({ allowed, desired, expected }: Budget): boolean =>
  allowed <= 0 && expected > 0 && desired >= expected;

/** Whether the budget is closed on purpose by an operator, which may open it or move the pod once it sees a drain. */
export const awaitsOperator = (budget: Budget): boolean =>
  budget.operator !== undefined && !budget.syncError && needsEveryPod(budget);

/** "2 of 3 pods ready; web-5d9 is in CrashLoopBackOff". */
export function whyClosed(budget: Budget, view: ClusterView): string {
  const culprit = culpritOf(budget, view);
  return [
    `${budget.healthy} of ${budget.expected} pods ready`,
    needsEveryPod(budget) && `it requires ${budget.desired}, ${outlookOf(budget)}`,
    culprit && `${culprit.name} ${culprit.terminatingSince ? 'is terminating' : culprit.trouble}`,
  ]
    .filter(Boolean)
    .join('; ');
}

function outlookOf({ operator, opensLast }: Budget): string {
  if (!operator) return 'so it can never spare one';
  return `but ${operator} may open it ${opensLast ? "once the node's other pods have left" : 'for a drain'}`;
}

/** Says why a budget allows nothing, naming the pod that keeps it so. */
export function budgetBlocker(budget: Budget, view: ClusterView): Blocker {
  const { key, syncError } = budget;
  const blocker = (why: string, remedy: string): Blocker => ({
    kind: 'DisruptionBudget',
    object: key,
    message: `budget ${key} allows no disruption (${why})`,
    remedy,
  });
  if (syncError) return blocker(syncError, 'Mend the budget: Kubernetes cannot work it out.');
  const culprit = culpritOf(budget, view);
  const why = whyClosed(budget, view);
  if (awaitsOperator(budget))
    return blocker(why, `If it stays closed while the node is cordoned, read the log of ${budget.operator}.`);
  if (needsEveryPod(budget)) return blocker(why, 'Add a replica, or relax the budget.');
  if (!culprit) return blocker(why, 'Wait for its pods, or relax the budget.');
  const hint = janitorHint(culprit, view.settings, view.now);
  const evictable = culprit.phase === 'Running' && !culprit.terminatingSince && !budget.alwaysAllowUnhealthy;
  const remedy =
    evictable && culprit.failing
      ? 'Fix that pod, or set `unhealthyPodEvictionPolicy: AlwaysAllow` on the budget.'
      : 'It opens when that pod, or its replacement, is Ready.';
  return { ...blocker(why, remedy), ...hint };
}

/** The oldest unhealthy pod. One that is terminating matters less than its replacement. */
function culpritOf(budget: Budget, { cluster }: ClusterView): Pod | undefined {
  const leaving = (pod: Pod): number => Number(pod.terminatingSince !== undefined);
  return cluster
    .unhealthyUnder(budget)
    .sort((a, b) => leaving(a) - leaving(b) || a.createdAt - b.createdAt || (a.key < b.key ? -1 : 1))[0];
}

/** One blocker for each budget that these pods need and that allows nothing. */
export const closedBudgetBlockers = (pods: readonly Pod[], view: ClusterView): Blocker[] =>
  closedBudgets(needsOf(pods, view)).map((budget) => budgetBlocker(budget, view));

/** The pods that a probe is about: those held by a closed budget that must open before any other pod is evicted. */
export const probedPods = (pods: readonly Pod[], view: ClusterView, opened?: ReadonlySet<string>): Pod[] =>
  pods.filter((pod) =>
    closedBudgets(needsOf([pod], view)).some(({ key, opensLast }) => !opensLast && !opened?.has(key)),
  );
