import type { Cluster } from '../cluster/cluster.js';
import type { Node } from '../cluster/node.js';
import { selects, type PodTerm, type Spread } from '../cluster/pod-rules.js';
import { isFinished, type Pod } from '../cluster/pod.js';
import { grouped } from '../../values/grouped.js';
import { EFFORT } from './effort.js';
import { cordoned, spreadDomainOf, type Nodes } from './nodes.js';
import type { Shape } from './shape.js';

/** The cluster at the moment that a question is about. */
export interface Outlook {
  cluster: Cluster;
  nodes: Nodes;
  /** These are cordoned. */
  off: ReadonlySet<string>;
  /** Whether their drains are over. */
  drained: boolean;
}

export interface Domains {
  size: number;
  has(domain: string | undefined): boolean;
}

/** Bound pods by their domain. They are counted once with no node off, and a question only corrects that. */
export class Tally {
  private readonly byNode: ReadonlyMap<string, readonly Pod[]>;
  private readonly withNoneOff = new Map<string, number>();
  /** Many shapes may share a tally, and they ask about one outlook after another. */
  private last: { outlook: Outlook; counts: ReadonlyMap<string, number>; size: number } | undefined;

  constructor(
    pods: readonly Pod[],
    private readonly nodes: Nodes,
    private readonly domainOf: (node: string, isOff: boolean) => string | undefined,
  ) {
    nodes.work += pods.length * EFFORT.count;
    this.byNode = grouped(pods, (pod) => (isFinished(pod) ? undefined : pod.node));
    for (const name of this.byNode.keys()) {
      const [domain, count] = [domainOf(name, false), this.countOn(name, nodes.isBack(name))];
      if (domain !== undefined && count > 0)
        this.withNoneOff.set(domain, (this.withNoneOff.get(domain) ?? 0) + count);
    }
  }

  /** They include the domains that have a pod at any outlook. */
  get everyDomain(): Set<string> {
    return new Set([...this.byNode.keys()].flatMap((name) => this.domainOf(name, false) ?? []));
  }

  /** Only the domains that have a pod. */
  countsAt(outlook: Outlook): ReadonlyMap<string, number> {
    const corrected = this.correctedAt(outlook).counts;
    if (corrected.size === 0) return this.withNoneOff;
    this.nodes.work += this.withNoneOff.size * EFFORT.visit;
    const counts = new Map(this.withNoneOff);
    for (const [domain, count] of corrected) {
      if (count > 0) counts.set(domain, count);
      else counts.delete(domain);
    }
    return counts;
  }

  /** The same without the counts, which spares a copy. */
  domainsAt(outlook: Outlook): Domains {
    const { withNoneOff } = this;
    const { counts: corrected, size } = this.correctedAt(outlook);
    if (corrected.size === 0) return withNoneOff;
    const has = (domain: string | undefined): boolean =>
      domain !== undefined && (corrected.get(domain) ?? withNoneOff.get(domain) ?? 0) > 0;
    return { size, has };
  }

  /** The counts of those domains that have a pod on a node which is off, and how many domains have a pod at all. */
  private correctedAt(outlook: Outlook): { counts: ReadonlyMap<string, number>; size: number } {
    if (this.last?.outlook === outlook) return this.last;
    const { off, drained } = outlook;
    const { byNode, nodes, withNoneOff } = this;
    const counts = new Map<string, number>();
    const correct = (domain: string | undefined, by: number): unknown =>
      domain !== undefined && counts.set(domain, (counts.get(domain) ?? withNoneOff.get(domain) ?? 0) + by);
    for (const name of off.size < byNode.size ? off : byNode.keys()) {
      if (!byNode.has(name) || !off.has(name)) continue;
      correct(this.domainOf(name, false), -this.countOn(name, nodes.isBack(name)));
      correct(this.domainOf(name, true), this.countOn(name, drained));
      nodes.work += EFFORT.count;
    }
    nodes.work += Math.min(off.size, byNode.size) * EFFORT.visit;
    let { size } = withNoneOff;
    for (const [domain, count] of counts) size += Number(count > 0) - Number(withNoneOff.has(domain));
    this.last = { outlook, counts, size };
    return this.last;
  }

  private countOn(name: string, emptied: boolean): number {
    const pods = this.byNode.get(name) ?? [];
    return (emptied ? pods.filter((pod) => !this.nodes.leaves(pod)) : pods).length;
  }
}

/** The bound pods that matter to a shape by a rule about other pods. */
export interface Neighbours {
  /** By topology key, those that it must keep away from, or they from it. */
  repelling: readonly (readonly [string, Tally])[];
  /** For each affinity term, those that all the terms select. */
  anchors: readonly Tally[];
  /** By domain, the nodes that may be near an anchor. Undefined if they are too many to be worth a list. */
  nearAnchors?: readonly (readonly Node[])[];
  /** For each spread constraint, those that it counts, and how many nodes each domain has. */
  spread: readonly { spread: Spread; tally: Tally; sizes: ReadonlyMap<string, number> }[];
}

const NONE: Neighbours = { repelling: [], anchors: [], spread: [] };
const known = new WeakMap<Nodes, Map<Shape | string, Neighbours>>();

/** An app may have hundreds of pods and each of their nodes asks, so the answer is kept for as long as `nodes` is. */
export function neighboursOf(shape: Shape, { cluster, nodes }: Outlook): Neighbours {
  let found = known.get(nodes);
  if (!found) known.set(nodes, (found = new Map<Shape | string, Neighbours>()));
  let neighbours = found.get(shape);
  if (neighbours) return neighbours;
  // Each pod of a StatefulSet has labels of its own, and so a shape of its own, but they all have the same neighbours.
  const rules = `${shape.demand.id} ${cluster.asSeenByRepelling(shape)}`;
  neighbours = found.get(rules) ?? find(shape, cluster, nodes);
  found.set(shape, neighbours).set(rules, neighbours);
  return neighbours;
}

export const hasNeighbours = (shape: Shape, outlook: Outlook): boolean =>
  neighboursOf(shape, outlook) !== NONE;

const byLabel = (pods: readonly Pod[], key: string, cluster: Cluster, nodes: Nodes): Tally =>
  new Tally(pods, nodes, (name) => cluster.nodes.get(name)?.labels[key]);

const staying = (term: PodTerm, cluster: Cluster): Pod[] =>
  cluster.podsSelectedBy(term).filter((pod) => !pod.terminatingSince);

type Followed = Pick<Neighbours, 'anchors' | 'nearAnchors'>;
const followed = new WeakMap<Nodes, Map<string, Followed>>();

/** Many apps may follow one, such as an agent that runs on every node. */
function followedBy(affinity: readonly PodTerm[], cluster: Cluster, nodes: Nodes): Followed {
  const [first] = affinity;
  if (!first) return { anchors: [] };
  const byRule = followed.get(nodes) ?? new Map<string, Followed>();
  const rule = JSON.stringify(affinity);
  let found = byRule.get(rule);
  if (found) return found;
  const pods = staying(first, cluster).filter((pod) => affinity.every((term) => selects(term, pod)));
  found = { anchors: affinity.map(({ topologyKey }) => byLabel(pods, topologyKey, cluster, nodes)) };
  let fewest = nodes.all.length / 2;
  for (const [i, { topologyKey }] of affinity.entries()) {
    const lists = [...(found.anchors[i]?.everyDomain ?? [])].map(
      (domain) => nodes.byValue(topologyKey).get(domain) ?? [],
    );
    const size = lists.reduce((sum, { length }) => sum + length, 0);
    if (size < fewest) [fewest, found.nearAnchors] = [size, lists];
  }
  followed.set(nodes, byRule.set(rule, found));
  return found;
}

function find(shape: Shape, cluster: Cluster, nodes: Nodes): Neighbours {
  const { affinity, antiAffinity, spread } = shape.demand;
  const repelling = new Map<string, Set<Pod>>();
  const repel = (pod: Pod, { topologyKey }: PodTerm): unknown =>
    repelling.get(topologyKey)?.add(pod) ?? repelling.set(topologyKey, new Set([pod]));
  for (const term of antiAffinity) for (const pod of cluster.podsSelectedBy(term)) repel(pod, term);
  for (const pod of cluster.podsThatMayRepel(shape))
    for (const term of pod.demand.antiAffinity) if (selects(term, shape)) repel(pod, term);
  if (repelling.size + affinity.length + spread.length === 0) return NONE;

  return {
    repelling: [...repelling].map(([key, pods]) => [key, byLabel([...pods], key, cluster, nodes)]),
    ...followedBy(affinity, cluster, nodes),
    spread: spread.map((constraint) => ({
      spread: constraint,
      // The scheduler counts no pod for an empty selector.
      tally: new Tally(
        constraint.selector.length > 0 ? staying(constraint, cluster) : [],
        nodes,
        (name, isOff) => spreadDomainAt(nodes, name, isOff, shape, constraint),
      ),
      sizes: nodes.domains(shape, constraint),
    })),
  };
}

export function spreadDomainAt(
  nodes: Nodes,
  name: string,
  isOff: boolean,
  shape: Shape,
  spread: Spread,
): string | undefined {
  const node = nodes.get(name);
  return node && spreadDomainOf(isOff && spread.honorsTaints ? cordoned(node) : node, shape, spread);
}
