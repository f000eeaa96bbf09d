import type { Cluster } from '../cluster/cluster.js';
import { isFinished, isServing, type Pod } from '../cluster/pod.js';

/**
 * The pods that an app can count on: not finished, not terminating, and not about to leave in a surge. `fresher` are
 * pods that a drain knows better than the cache does.
 */
export function replicasOf(app: string, cluster: Cluster, fresher: readonly Pod[] = []): Pod[] {
  const pods = [...cluster.podsOf(app), ...fresher.filter((pod) => pod.app === app)];
  const latest = fresher.length > 0 ? [...new Map(pods.map((pod) => [pod.uid, pod])).values()] : pods;
  return latest.filter((pod) => !isFinished(pod) && !pod.terminatingSince && !pod.surge);
}

/** `add` and `plan` ask for each pod of an app that may have thousands, so it stops at the second. */
export function hasTwoServing(app: string, cluster: Cluster, fresher?: readonly Pod[]): boolean {
  let serving = 0;
  const pods = fresher ? replicasOf(app, cluster, fresher) : cluster.podsOf(app);
  return pods.some((pod) => isServing(pod) && !pod.surge && ++serving === 2);
}

export const newestOf = (pods: readonly Pod[]): number =>
  pods.reduce((newest, { createdAt }) => Math.max(newest, createdAt), 0);

/**
 * How many of `taken` pods have no serving replacement. Kubernetes does not say which pod replaces which, so either of
 * two signs counts: as many pods serve as before, or newer ones do. The second holds when the app has been scaled down.
 */
export function unreplaced(
  taken: number,
  before: { serving: number; newest: number },
  serving: readonly Pod[],
): number {
  const newer = serving.filter(({ createdAt }) => createdAt > before.newest).length;
  return Math.max(0, Math.min(taken - newer, before.serving - serving.length));
}

/** Whether the scheduler has tried to place the pod, and found no node. */
export const isUnschedulable = ({ trouble = '' }: Pod): boolean => trouble.startsWith('has no node:');
