import type { Settings } from '../../settings/schema.js';
import { DO_NOT_DISRUPT, SAFE_TO_EVICT } from '../cluster/annotations.js';
import { isFinished, type Pod } from '../cluster/pod.js';
import { matches } from '../../values/selector.js';

/** The label of the pod through which `reboot.pod` reboots a node. */
export const REBOOT_POD = 'rebootq/reboot-pod';

/** What a drain does about a pod: leaves it, evicts it, waits for it to go, or cannot go on while it runs. */
export type Treatment = 'stay' | 'evict' | 'await' | 'block';

/** Whether the pod belongs to a Job that may run to its end. */
export const isProtectedJob = ({ owner, labels }: Pod, { drain: { protectedJobPods } }: Settings): boolean =>
  owner?.kind === 'Job' && protectedJobPods && matches(protectedJobPods, labels);

/** The annotation, with its value, by which the pod asks an autoscaler to leave it alone. */
export function doNotDisruptOf({ annotations }: Pod): string | undefined {
  if (annotations[DO_NOT_DISRUPT]?.toLowerCase() === 'true') return `${DO_NOT_DISRUPT}: "true"`;
  return annotations[SAFE_TO_EVICT]?.toLowerCase() === 'false' ? `${SAFE_TO_EVICT}: "false"` : undefined;
}

/** Any tenant can set the label, but few may use the host's processes, as a pod of earlier settings does. */
const isRebootPod = (pod: Pod, { reboot }: Settings): boolean =>
  (pod.namespace === reboot.pod?.namespace || pod.hostPID) && REBOOT_POD in pod.labels;

/** The first rule that applies decides. A forecast asks millions of times, which a list of functions makes slow. */
export function treatmentOf(pod: Pod, settings: Settings): Treatment {
  const { ignorePods, respectDoNotDisrupt } = settings.drain;
  const kind = pod.owner?.kind;
  if (kind === 'DaemonSet' || pod.mirror) return 'stay';
  if (ignorePods && matches(ignorePods, pod.labels)) return 'stay';
  if (isRebootPod(pod, settings)) return 'stay';
  if (pod.stopping || pod.unmounting) return 'await';
  if (isFinished(pod) || (kind === 'Job' && pod.phase === 'Pending')) return 'stay';
  if (pod.terminatingSince !== undefined) return 'await';
  if (isProtectedJob(pod, settings)) return 'block';
  return respectDoNotDisrupt && doNotDisruptOf(pod) !== undefined ? 'block' : 'evict';
}

/** Whether budgets bind in a namespace. One whose labels are not known is protected. */
export function isProtected(labels: Record<string, string> | undefined, { drain }: Settings): boolean {
  return drain.protectedNamespaces !== false && (!labels || matches(drain.protectedNamespaces, labels));
}
