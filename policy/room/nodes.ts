import type { Node } from '../cluster/node.js';
import { CORDON, labelsFit, taintsFit } from '../cluster/placement.js';
import type { Spread } from '../cluster/pod-rules.js';
import type { Pod } from '../cluster/pod.js';
import { usageOf, type Usage } from '../cluster/usage.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { treatmentOf } from '../drain/treatment.js';
import { MARK, markOf } from '../marks/marks.js';
import { settingsOnOther } from '../pools.js';
import { EFFORT } from './effort.js';
import { LabelIndex } from './label-index.js';
import type { Shape } from './shape.js';

export const HOSTNAME = 'kubernetes.io/hostname';
const NOT_READY = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'];

/** The taints that mirror a node's state lag behind it, so a node that has just come back may still have them. */
function withState(node: Node, ready: boolean, unschedulable: boolean): Node {
  const stays = ({ key }: { key: string }): boolean =>
    key !== CORDON.key && !(ready && NOT_READY.includes(key));
  if (node.ready && !node.unschedulable && !unschedulable && node.taints.every(stays)) return node;
  const taints = node.taints.filter(stays);
  return { ...node, ready, unschedulable, taints: unschedulable ? [...taints, CORDON] : taints };
}

export const inService = (node: Node): boolean => node.ready && !node.unschedulable && !node.beingRemoved;

/** Which nodes count as back in service, without the pods that their drains evict. */
export interface Returns {
  /** Those that the queue has marked, unless for a park. */
  back: boolean;
  /** Not these, though. */
  lost?: readonly string[];
  /** And these, which have a slot and may have no mark yet. */
  starting?: readonly string[];
}

/** The cluster's nodes, as they are or as they will be. */
export class Nodes {
  /** Nodes are mostly queued in the cluster's order, so those at its end are the last to be needed for something else. */
  readonly all: Node[] = [];
  /** The effort of all looks at these nodes and their pods so far. A trial pays for what it adds. */
  work = 0;
  private readonly emptied = new Map<string, Usage | undefined>();
  private byName: Map<string, Node> | undefined;
  private cordonedNodes: Node[] | undefined;
  private readonly searches = new Map<string, { found: Node[]; next: number; among: readonly Node[] }>();
  private readonly byLabel = new LabelIndex(this.all);
  private readonly domainsByRule = new Map<string, Map<string, number>>();

  constructor(
    private readonly view: ClusterView,
    { back, lost = [], starting = [] }: Returns,
  ) {
    const { cluster, queue } = view;
    for (const name of starting) this.emptied.set(name, undefined);
    for (const node of cluster.nodes.values()) {
      const found = back && MARK in node.annotations && !lost.includes(node.name) && markOf(node, queue);
      const mark = found && found.action !== 'park' && found;
      if (mark) this.emptied.set(node.name, undefined);
      const cordoned = node.unschedulable && !(mark && mark.cordon);
      this.all.push(withState(node, node.ready || Boolean(mark), cordoned));
    }
    this.all.reverse();
  }

  isBack(name: string): boolean {
    return this.emptied.has(name);
  }

  /** Whether a drain of the pod's node would end with the pod gone. */
  leaves(pod: Pod): boolean {
    return treatmentOf(pod, settingsOnOther(pod.node, this.view)) !== 'stay';
  }

  usageOf(name: string): Usage {
    const { cluster } = this.view;
    if (!this.isBack(name)) return cluster.usageOf(name);
    const usage = this.emptied.get(name) ?? usageOf(cluster.podsOn(name).filter((pod) => !this.leaves(pod)));
    this.emptied.set(name, usage);
    return usage;
  }

  /** The nodes that are cordoned, each as it would be without that. */
  get cordoned(): readonly Node[] {
    return (this.cordonedNodes ??= this.all
      .filter(({ unschedulable }) => unschedulable)
      .map((node) => withState(node, node.ready, false)));
  }

  /** The nodes that pass a test which depends on nothing but the shape's `filters`. Each is tested once, when needed. */
  *passing(shape: Shape, test: (node: Node) => boolean): Generator<Node> {
    const key = shape.filters;
    const search = this.searches.get(key) ?? { found: [], next: 0, among: this.worthTrying(shape) };
    this.searches.set(key, search);
    for (let index = 0; ; index++) {
      while (index >= search.found.length) {
        const node = search.among[search.next];
        if (!node) return;
        search.next++;
        this.work += EFFORT.filter;
        if (test(node)) search.found.push(node);
      }
      const node = search.found[index];
      this.work += EFFORT.visit;
      if (node) yield node;
    }
  }

  /** The nodes that may allow the shape. Pods with local volumes are common, and spare a look at all the others. */
  worthTrying(shape: Shape): readonly Node[] {
    return this.byLabel.nodesFor(shape);
  }

  byValue(key: string): ReadonlyMap<string, readonly Node[]> {
    return this.byLabel.byValue(key);
  }

  /** How many nodes each domain of a spread constraint has. */
  domains(shape: Shape, spread: Spread): ReadonlyMap<string, number> {
    const { placement, spread: all } = shape.demand;
    const { topologyKey, honorsAffinity, honorsTaints } = spread;
    const rule = [
      placement.id,
      topologyKey,
      honorsAffinity,
      honorsTaints,
      ...all.map((s) => s.topologyKey),
    ].join();
    let domains = this.domainsByRule.get(rule);
    if (!domains) {
      this.domainsByRule.set(rule, (domains = new Map<string, number>()));
      this.work += this.all.length * EFFORT.filter;
      for (const node of this.all) {
        const domain = spreadDomainOf(node, shape, spread);
        if (domain !== undefined) domains.set(domain, (domains.get(domain) ?? 0) + 1);
      }
    }
    return domains;
  }

  get(name: string): Node | undefined {
    return (this.byName ??= new Map(this.all.map((node) => [node.name, node]))).get(name);
  }
}

/** Undefined for a node that the constraint leaves out. */
export function spreadDomainOf(node: Node, { demand }: Shape, spread: Spread): string | undefined {
  const counts =
    demand.spread.every(({ topologyKey }) => topologyKey in node.labels) &&
    (!spread.honorsAffinity || labelsFit(node, demand.placement)) &&
    (!spread.honorsTaints || taintsFit(node, demand.placement));
  return counts ? node.labels[spread.topologyKey] : undefined;
}

export const cordoned = (node: Node): Node => withState(node, node.ready, true);
