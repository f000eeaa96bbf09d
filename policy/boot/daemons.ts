import type { Pod } from '../cluster/pod.js';

/** A DaemonSet's pod as it was when its node was cordoned. */
export interface Daemon {
  /** The DaemonSet's `namespace/name`. */
  set: string;
  uid: string;
  ready: boolean;
}

/** The `namespace/name` of the DaemonSet that owns a pod, if one does. */
export const daemonSetOf = ({ owner, namespace }: Pod): string | undefined =>
  owner?.kind === 'DaemonSet' ? `${namespace}/${owner.name}` : undefined;

const STATIC = 'static pod ';

/** Whether a key of the baseline stands for a static pod, and not a DaemonSet. */
export const isStatic = (set: string): boolean => set.startsWith(STATIC);

const setOf = (pod: Pod): string | undefined => (pod.mirror ? STATIC + pod.key : daemonSetOf(pod));

/** The static pods that are Ready. On a control-plane node those are etcd and the API server. */
export const readyStaticPods = (pods: readonly Pod[]): string[] =>
  pods.flatMap((pod) => (pod.mirror && pod.ready ? STATIC + pod.key : []));

export const daemonsAmong = (pods: readonly Pod[]): Daemon[] =>
  pods.flatMap((pod) => {
    const set = daemonSetOf(pod);
    return set === undefined ? [] : { set, uid: pod.uid, ready: pod.ready };
  });

/** A container ID is long, and a node's annotations are limited. Its end tells it apart well enough. */
const brief = (containerID: string): string => containerID.slice(-12);

/** For each DaemonSet that is Ready on the node, or is among `wereReady`, the containers that it runs there now. */
export function daemonBaseline(pods: readonly Pod[], wereReady: readonly string[]): Record<string, string[]> {
  const sets = new Set([...wereReady, ...daemonsAmong(pods).flatMap(({ set, ready }) => (ready ? set : []))]);
  const containers = (set: string): string[] =>
    pods.flatMap((pod) => (setOf(pod) === set ? pod.containerIDs.map(brief) : []));
  return Object.fromEntries([...sets].map((set) => [set, containers(set)]));
}

/** Why a DaemonSet is not back, if it is not. After a fast reboot its pod may still show the Ready from before. */
export function daemonTrouble(
  set: string,
  before: readonly string[],
  pods: readonly Pod[],
): string | undefined {
  const own = pods.filter((pod) => setOf(pod) === set && pod.terminatingSince === undefined);
  const restarted = (pod: Pod): boolean => !pod.containerIDs.some((id) => before.includes(brief(id)));
  if (own.some((pod) => pod.ready && restarted(pod))) return undefined;
  const [pod] = own;
  if (!pod) return 'it has no pod on the node';
  return `${pod.name} ${pod.ready ? 'has not restarted yet' : pod.trouble}`;
}
