import type { V1NodeSelectorTerm } from '@kubernetes/client-node';
import type { Cluster } from '../cluster/cluster.js';
import type { Demand } from '../cluster/demand.js';
import type { Node } from '../cluster/node.js';
import { fits, meetsAny } from '../cluster/placement.js';
import type { Labelled, PodTerm } from '../cluster/pod-rules.js';
import type { Pod } from '../cluster/pod.js';
import { sharedText } from '../cluster/sharing.js';

/** Pods that the scheduler cannot tell apart. */
export interface Shape extends Labelled {
  /** One of them, to name in messages. */
  pod: Pod;
  demand: Demand;
  /** Its affinity, its anti-affinity and its spread constraints. */
  terms: readonly PodTerm[];
  /** The node affinity of each volume that has one. */
  volumes: readonly V1NodeSelectorTerm[][];
  /** Equal for shapes whose selectors, tolerations and volumes allow the same nodes. */
  reach: string;
  /** Equal for shapes that have the same reach, name the same resources, and are spread or follow others by the same keys. */
  family: string;
  /** Equal for shapes to which the filters that look at a node alone give the same answers. */
  filters: string;
  /** Why nothing can be promised for them, to read on from a pod's name. */
  unknown: string | undefined;
  /** Another scheduler places them, so not even the rules that are modelled need hold. */
  otherScheduler: boolean;
  /** A claim has yet to be looked up, so they will not be unknown for long. */
  awaitsClaims: boolean;
}

/** Gives alike pods the same object. It is good for as long as the cluster does not change. */
export class Shapes {
  private readonly byKey = new Map<string, Shape>();
  /** Replicas share their labels, and those without a claim mostly have one shape. */
  private readonly byLabels = new Map<Labelled['labels'], Shape>();

  constructor(private readonly cluster: Cluster) {}

  of(pod: Pod): Shape {
    if (pod.claims.length > 0) return this.lookUp(pod);
    const last = this.byLabels.get(pod.labels);
    if (last?.demand === pod.demand && last.namespace === pod.namespace) return last;
    const shape = this.lookUp(pod);
    this.byLabels.set(pod.labels, shape);
    return shape;
  }

  private lookUp(pod: Pod): Shape {
    const { demand, namespace, labels } = pod;
    const claims = pod.claims.map((name) => this.cluster.claims.get(`${namespace}/${name}`));
    const volumes = claims.flatMap((claim) => (claim?.kind === 'limited' ? [claim.terms] : []));
    const unread = pod.claims.find((_, i) => (claims[i]?.kind ?? 'unreadable') === 'unreadable');
    const unknown =
      demand.unmodelled ?? (unread && `has the claim ${unread}, whose volume has not been read`);
    const reach = `${demand.placement.id} ${volumes.length > 0 ? JSON.stringify(volumes) : ''}`;
    const key = `${demand.id} ${reach} ${unread} ${namespace} ${JSON.stringify(labels)}`;
    let shape = this.byKey.get(key);
    if (!shape) {
      const awaitsClaims = claims.includes(undefined);
      const otherScheduler = demand.unmodelled?.startsWith('uses the scheduler') ?? false;
      const terms = [...demand.affinity, ...demand.antiAffinity, ...demand.spread];
      const { family, filters } = this.keysOf(demand, reach);
      shape = {
        pod,
        demand,
        namespace,
        labels,
        terms,
        volumes,
        reach,
        family,
        filters,
        unknown,
        otherScheduler,
        awaitsClaims,
      };
      this.byKey.set(key, shape);
    }
    return shape;
  }

  private keysOf(
    { requests, preempts, ports, affinity, spread }: Demand,
    reach: string,
  ): Pick<Shape, 'family' | 'filters'> {
    const family = `${reach} ${Object.keys(requests).join()} ${topologyKeysOf(spread)} ${topologyKeysOf(affinity)}`;
    const rest = `${preempts} ${ports.length > 0 ? JSON.stringify(ports) : ''}`;
    return {
      family: sharedText(family),
      filters: sharedText(`${family} ${Object.values(requests).join()} ${rest}`),
    };
  }
}

const topologyKeysOf = (terms: readonly PodTerm[]): string =>
  terms.map(({ topologyKey }) => topologyKey).join();

/** Whether the node's labels and taints allow the shape, whatever runs there. */
export const allows = (node: Node, { demand, volumes }: Shape): boolean =>
  fits(node, demand.placement) && volumes.every((terms) => meetsAny(node, terms));
