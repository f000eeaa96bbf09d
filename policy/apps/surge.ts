// Which pods get their replacement before they are evicted. `surge-steps.ts` says how.
import type { V1Deployment, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { matches } from '../../values/selector.js';
import { SURGE } from '../cluster/annotations.js';
import type { Budget } from '../cluster/budget.js';
import { isServing, madeSince, type Pod } from '../cluster/pod.js';
import { closedBudgets, needsOf } from '../drain/budgets.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { treatmentOf } from '../drain/treatment.js';
import { TEMPLATE_HASH } from '../marks/surge-mark.js';
import { settingsOn } from '../pools.js';
import { placeFinder } from '../room/place-for.js';
import { hasTwoServing } from './replicas.js';

/** Whether `drain.surge` is on for the pod. */
export function isSurgeOn(pod: Pod, view: ClusterView): boolean {
  const { surge } = settingsOn(pod.node, view).drain;
  return surge !== false && matches(surge, pod.labels);
}

/** The pod's budget, if that allows nothing. */
export const closedBudgetOf = (pod: Pod, view: ClusterView): Budget | undefined =>
  view.cluster.budgetsOf(pod).some(({ allowed }) => allowed <= 0)
    ? closedBudgets(needsOf([pod], view))[0]
    : undefined;

/** The cluster, or something that remembers its answers. */
interface Unhealthy {
  unhealthyUnder(budget: Budget): readonly Pod[];
}

/**
 * Whether the pod's eviction would take its app down, or one more serving pod would open its closed budget. A budget
 * that waits for a pod made since `cordonedAt` needs no surge, as that pod will open it.
 */
export function needsSurge(
  pod: Pod,
  view: ClusterView,
  {
    fresher,
    cordonedAt = Infinity,
    source = view.cluster,
  }: { fresher?: readonly Pod[]; cordonedAt?: number; source?: Unhealthy } = {},
): boolean {
  const { cluster } = view;
  if (!pod.app || !isServing(pod) || treatmentOf(pod, settingsOn(pod.node, view)) !== 'evict') return false;
  const closed = closedBudgetOf(pod, view);
  if (!closed) return !hasTwoServing(pod.app, cluster, fresher);
  if (closed.syncError || closed.expected === 0 || closed.healthy !== closed.desired) return false;
  const unhealthy = source.unhealthyUnder(closed);
  if (closed.healthy < closed.expected && unhealthy.length === 0) return false;
  return !unhealthy.some((other) => !other.terminatingSince && madeSince(other, cordonedAt));
}

export const NO_ROOM_FOR_SURGE = 'a second pod fits on no other node';

/** Why the pod cannot have a surge, as far as the view tells. It reads on from "no surge, as". */
export const whyNoSurge = (pod: Pod, view: ClusterView): string | undefined => surgeJudge(view)(pod);

/** The same for many pods, while the cluster does not change. */
export function surgeJudge(view: ClusterView): (pod: Pod) => string | undefined {
  const placeFor = placeFinder(view, { back: true });
  return (pod) =>
    whyIneligible(pod, view) ?? (placeFor(pod, [pod.node ?? '']) === 'none' ? NO_ROOM_FOR_SURGE : undefined);
}

/** The same without the question of room, which takes a look at every node. */
export function whyIneligible(pod: Pod, { cluster, surgeRefusals }: ClusterView): string | undefined {
  if (!pod.app?.startsWith('Deployment ')) return 'it is not a Deployment';
  if (pod.annotations[SURGE]?.trim().toLowerCase() === 'false') return `its pod has ${SURGE}: "false"`;
  if (pod.hostPath) return 'its pod has a hostPath volume';
  const byHash = cluster
    .budgetsOf(pod)
    .find(({ selector }) => selector?.some(({ key }) => key === TEMPLATE_HASH));
  if (byHash) return `budget ${byHash.key} selects on ${TEMPLATE_HASH}`;
  return surgeRefusals?.get(pod.app);
}

/** The pods but for those that a surge will get past their closed budget. */
export const notSurged = (
  pods: readonly Pod[],
  view: ClusterView,
  whyNot = whyNoSurge,
  source?: Unhealthy,
): Pod[] =>
  pods.filter(
    (pod) =>
      !pod.surge &&
      !(
        closedBudgetOf(pod, view) &&
        isSurgeOn(pod, view) &&
        needsSurge(pod, view, { source }) &&
        !whyNot(pod, view)
      ),
  );

/** What a Deployment has against a surge. Its strategy is its owner's word on whether two pods may run at once. */
export function objectionOf({ metadata, spec, status }: V1Deployment): string | undefined {
  const { type = 'RollingUpdate', rollingUpdate } = spec?.strategy ?? {};
  if (type !== 'RollingUpdate') return 'its strategy is not RollingUpdate';
  if (parseInt(String(rollingUpdate?.maxSurge ?? '25%')) === 0) return 'its maxSurge is 0';
  if (spec?.paused) return 'it is paused';
  if (metadata?.deletionTimestamp) return 'it is being deleted';
  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0 } = status ?? {};
  const rollsOut = observedGeneration < (metadata?.generation ?? 0) || updatedReplicas < replicas;
  return rollsOut ? 'it is rolling out' : undefined;
}

/** The same for one of the pod's claims. Two pods on two nodes cannot share a volume that attaches to one. */
export function objectionOfClaim({ metadata, spec }: V1PersistentVolumeClaim): string | undefined {
  const mode = spec?.accessModes?.find((each) => each.startsWith('ReadWriteOnce'));
  return mode && `its claim ${metadata?.name} is ${mode}`;
}
