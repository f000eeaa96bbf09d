import type { V1PodAffinityTerm, V1PodSpec, V1PodStatus } from '@kubernetes/client-node';
import { requiredTerms, type Placement } from './placement.js';
import {
  hostPortsOf,
  toSpread,
  toTerm,
  type HostPort,
  type Labelled,
  type PodTerm,
  type Spread,
} from './pod-rules.js';
import { requestsOf, type Resources } from './resources.js';
import { sharedValues } from './sharing.js';
import { clusterText } from './text.js';

/** What a pod asks of the scheduler, without its preferences. Pods that ask the same share one object. */
export interface Demand {
  /** Demands with one ID are equal. */
  id: number;
  requests: Resources;
  placement: Placement & { id: number };
  ports: readonly HostPort[];
  affinity: readonly PodTerm[];
  antiAffinity: readonly PodTerm[];
  spread: readonly Spread[];
  /** Its priority is negative, so it only keeps capacity spare. */
  spare: boolean;
  /** It may take the place of a spare pod. */
  preempts: boolean;
  /** The scheduler will not look at it yet. */
  gated: boolean;
  /** A hard rule that is not modelled, to read on from the pod's name. */
  unmodelled: string | undefined;
}

let lastId = 0;

function sharing<T extends object>(): (value: T) => T & { id: number } {
  const shared = sharedValues<T & { id: number }>();
  return (value) => shared(JSON.stringify(value), () => ({ ...value, id: ++lastId }));
}

const sharedPlacement = sharing<Placement>();
const sharedDemand = sharing<Omit<Demand, 'id'>>();

/** A pod that `stays` is never placed again. Each of a DaemonSet's names its own node, which would defeat sharing. */
export function toDemand(
  spec: Partial<V1PodSpec>,
  status: V1PodStatus,
  pod: Labelled & { stays: boolean; inlineDisk: boolean },
): Demand {
  const near = spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const apart = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const spare = (spec.priority ?? 0) < 0;
  return sharedDemand({
    requests: requestsOf(spec, status),
    placement: sharedPlacement(pod.stays ? {} : placementOf(spec)),
    ports: hostPortsOf(spec),
    affinity: near.map((term) => toTerm(term, pod)),
    antiAffinity: apart.map((term) => toTerm(term, pod)),
    spread: (spec.topologySpreadConstraints ?? [])
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
      .map((constraint) => toSpread(constraint, pod)),
    spare,
    preempts: !spare && spec.preemptionPolicy !== 'Never',
    gated: Boolean(spec.schedulingGates?.length),
    unmodelled: pod.inlineDisk ? 'attaches a disk without a claim' : unmodelledIn(spec, [...near, ...apart]),
  });
}

function placementOf(spec: Partial<V1PodSpec>): Placement {
  const nodeSelectorTerms = requiredTerms(spec);
  const nodeAffinity = nodeSelectorTerms && {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  const { nodeSelector, tolerations } = spec;
  return { nodeSelector, tolerations, affinity: nodeAffinity && { nodeAffinity } };
}

function unmodelledIn(spec: Partial<V1PodSpec>, terms: V1PodAffinityTerm[]): string | undefined {
  const { schedulerName = 'default-scheduler', resourceClaims = [] } = spec;
  if (schedulerName !== 'default-scheduler') return `uses the scheduler ${clusterText(schedulerName)}`;
  if (resourceClaims.length > 0) return 'claims devices through `resourceClaims`';
  const picksNamespaces = ({ namespaceSelector: picked }: V1PodAffinityTerm): boolean =>
    Object.keys(picked?.matchLabels ?? {}).length + (picked?.matchExpressions?.length ?? 0) > 0;
  return terms.some(picksNamespaces) ? 'has an affinity rule with a `namespaceSelector`' : undefined;
}
