import type { V1PodAffinityTerm, V1PodSpec, V1TopologySpreadConstraint } from '@kubernetes/client-node';
import { fromLabelSelector, matches, type LabelSelector, type Selector } from '../../values/selector.js';

/** What rules about other pods know of a pod. */
export interface Labelled {
  namespace: string;
  labels: Record<string, string>;
}

/** Some pods, and the node label whose values are the domains in which they count. */
export interface PodTerm {
  selector: Selector;
  /** Undefined stands for all. */
  namespaces: readonly string[] | undefined;
  topologyKey: string;
}

/** A topology spread constraint with `DoNotSchedule`. */
export interface Spread extends PodTerm {
  maxSkew: number;
  minDomains: number;
  honorsAffinity: boolean;
  honorsTaints: boolean;
}

export interface HostPort {
  port: number;
  protocol: string;
  /** Undefined stands for every address. */
  address: string | undefined;
}

export const selects = ({ selector, namespaces }: PodTerm, pod: Labelled): boolean =>
  (namespaces?.includes(pod.namespace) ?? true) && matches(selector, pod.labels);

export const portsClash = (some: readonly HostPort[], others: readonly HostPort[]): boolean =>
  some.some((a) =>
    others.some(
      (b) =>
        a.port === b.port &&
        a.protocol === b.protocol &&
        (!a.address || !b.address || a.address === b.address),
    ),
  );

const NOTHING: Selector = [{ key: '', operator: 'In', values: [] }];

/** Old API servers stored invalid selectors, and one such pod must not break the watch of all. */
function readSelector(selector: LabelSelector | undefined): Selector {
  try {
    return selector ? fromLabelSelector(selector) : NOTHING;
  } catch {
    return NOTHING;
  }
}

/** The API server has merged `matchLabelKeys` into the selector. A `namespaceSelector` is read as all namespaces. */
export const toTerm = (term: V1PodAffinityTerm, { namespace }: Labelled): PodTerm => ({
  selector: readSelector(term.labelSelector),
  namespaces: term.namespaceSelector ? undefined : term.namespaces?.length ? term.namespaces : [namespace],
  topologyKey: term.topologyKey,
});

export function toSpread(constraint: V1TopologySpreadConstraint, { namespace, labels }: Labelled): Spread {
  const own = (constraint.matchLabelKeys ?? []).flatMap((key): Selector => {
    const value = labels[key];
    return value === undefined ? [] : [{ key, operator: 'In', values: [value] }];
  });
  return {
    selector: [...readSelector(constraint.labelSelector), ...own],
    namespaces: [namespace],
    topologyKey: constraint.topologyKey,
    maxSkew: constraint.maxSkew,
    minDomains: constraint.minDomains ?? 1,
    honorsAffinity: constraint.nodeAffinityPolicy !== 'Ignore',
    honorsTaints: constraint.nodeTaintsPolicy === 'Honor',
  };
}

export const hostPortsOf = ({ containers = [], initContainers = [] }: Partial<V1PodSpec>): HostPort[] =>
  [...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always'), ...containers]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, protocol = 'TCP', hostIP }) =>
      hostPort ? { port: hostPort, protocol, address: hostIP === '0.0.0.0' ? undefined : hostIP } : [],
    );
