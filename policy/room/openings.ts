import type { Node } from '../cluster/node.js';
import { portsClash, selects, type PodTerm, type Spread } from '../cluster/pod-rules.js';
import type { Resources } from '../cluster/resources.js';
import { EFFORT } from './effort.js';
import { neighboursOf, spreadDomainAt, type Domains, type Neighbours, type Outlook } from './neighbours.js';
import { HOSTNAME, inService } from './nodes.js';
import { allows, type Shape } from './shape.js';

/** How the pods of a spread constraint stand. */
export interface Skew {
  spread: Spread;
  /** Only the domains that have a pod. */
  counts: ReadonlyMap<string, number>;
  domains: readonly string[];
  /** The count against which skew is measured. */
  least: number;
  /** How far above that a domain may be, and still take the pod. */
  leeway: number;
}

const names = new WeakMap<ReadonlyMap<string, number>, readonly string[]>();

/** A spread over hosts has thousands of domains, which many shapes share. */
function namesOf(sizes: ReadonlyMap<string, number>): readonly string[] {
  let found = names.get(sizes);
  if (!found) names.set(sizes, (found = [...sizes.keys()]));
  return found;
}

/** Where one pod of a shape could go, by the scheduler's filters, before any other pod is placed. */
export class Openings {
  readonly skews: Skew[];
  /** For each affinity term, the domains with a pod that all the terms select. */
  private readonly anchors: Domains[];
  private readonly nearAnchors: Neighbours['nearAnchors'];
  /** By topology key, the domains that anti-affinity rules out. */
  private readonly barred: { key: string; domains: Domains }[] = [];
  private reached: Map<Node, boolean> | undefined;

  constructor(
    readonly shape: Shape,
    private readonly outlook: Outlook,
  ) {
    const { repelling, anchors, nearAnchors, spread } = neighboursOf(shape, outlook);
    outlook.nodes.work += EFFORT.proof;
    this.nearAnchors = nearAnchors;
    for (const [key, tally] of repelling) {
      const domains = tally.domainsAt(outlook);
      if (domains.size > 0) this.barred.push({ key, domains });
    }
    this.anchors = anchors.map((tally) => tally.domainsAt(outlook));
    this.skews = spread.map((constraint) => this.skewOf(constraint));
  }

  /** Whether it has affinity, and no pod that satisfies it will be left. */
  get lacksAnchor(): boolean {
    return this.anchors.length > 0 && this.anchors.every(({ size }) => size === 0);
  }

  /** The first of a group of pods with affinity for each other may go anywhere. */
  get anchorsItself(): boolean {
    return this.shape.demand.affinity.every((term) => selects(term, this.shape));
  }

  /** How much of a resource the node would have left with the pod on it. */
  slack(node: Node, resource: string, used = this.usedOf(node)): number {
    // Only a node that no kubelet runs says nothing, and then nothing speaks against it.
    if (!node.allocatable) return Infinity;
    return (
      (node.allocatable[resource] ?? 0) - (used[resource] ?? 0) - (this.shape.demand.requests[resource] ?? 0)
    );
  }

  /** How few pods of this size could leave the node with no room for it. */
  fewestToFill(node: Node, size: Resources): number {
    const used = this.usedOf(node);
    let fewest = Infinity;
    for (const resource in this.shape.demand.requests)
      fewest = Math.min(fewest, Math.floor(this.slack(node, resource, used) / (size[resource] ?? 1)) + 1);
    return fewest;
  }

  private usedOf({ name }: Node): Resources {
    const { all, firm } = this.outlook.nodes.usageOf(name);
    return this.shape.demand.preempts ? firm : all;
  }

  /** Whether no bound pod matters to it, but by what that pod takes of its own node. */
  get ignoresPods(): boolean {
    return this.barred.length + this.anchors.length + this.skews.length === 0;
  }

  /** The affinity terms that bound pods decide. */
  private get anchored(): readonly PodTerm[] {
    return this.lacksAnchor ? [] : this.shape.demand.affinity;
  }

  /** The topology keys by which bound pods keep it out of some domains, or in others. */
  get keys(): string[] {
    return [...this.barred.map(({ key }) => key), ...this.anchored.map((term) => term.topologyKey)];
  }

  /** How many nodes they rule out by their hostnames, at the most. */
  get hostsRuledOut(): number {
    let hosts = this.barred.find(({ key }) => key === HOSTNAME)?.domains.size ?? 0;
    for (const [i, { topologyKey }] of this.anchored.entries())
      if (topologyKey === HOSTNAME) hosts += this.outlook.nodes.all.length - (this.anchors[i]?.size ?? 0);
    return hosts;
  }

  /** Whether they let it into the domain, as far as this key goes. */
  isOpen(key: string, domain: string): boolean {
    return (
      !this.barred.some((each) => each.key === key && each.domains.has(domain)) &&
      this.anchored.every(({ topologyKey }, i) => topologyKey !== key || this.anchors[i]?.has(domain))
    );
  }

  /** The filters that look at the node alone. */
  readonly hasRoom = (node: Node): boolean => {
    const { shape, outlook } = this;
    const { requests, ports, affinity, spread } = shape.demand;
    if (!inService(node)) return false;
    const used = this.usedOf(node);
    for (const resource in requests) if (this.slack(node, resource, used) < 0) return false;
    if (!allows(node, shape)) return false;
    const hasKey = ({ topologyKey }: PodTerm): boolean => topologyKey in node.labels;
    return (
      affinity.every(hasKey) &&
      spread.every(hasKey) &&
      !(ports.length > 0 && portsClash(ports, outlook.nodes.usageOf(node.name).ports))
    );
  };

  /** The filters that no further pod can open. That is all but affinity and skew. */
  mayTake(node: Node): boolean {
    return !this.isShut(node) && this.hasRoom(node);
  }

  /**
   * Whether it may take the node's room from another pod. A rule that is not modelled may be kinder to it than the
   * model's reading. Each contest of a trial asks this again.
   */
  reaches(node: Node): boolean {
    this.reached ??= new Map();
    let found = this.reached.get(node);
    if (found === undefined)
      this.reached.set(
        node,
        (found = this.shape.demand.unmodelled ? this.hasRoom(node) : this.mayTake(node)),
      );
    return found;
  }

  /** The nodes that may take it. */
  *nodes(): Generator<Node> {
    for (const node of this.outlook.nodes.passing(this.shape, this.hasRoom))
      if (!this.isShut(node)) yield node;
  }

  /** Those of them that satisfy its affinity as it is. */
  *nodesNearAnchor(): Generator<Node> {
    if (!this.nearAnchors) {
      for (const node of this.nodes()) if (this.isNearAnchor(node)) yield node;
      return;
    }
    for (const domain of this.nearAnchors) {
      for (const node of domain) {
        this.outlook.nodes.work += EFFORT.filter;
        if (this.isNearAnchor(node) && this.mayTake(node)) yield node;
      }
    }
  }

  private isNearAnchor({ labels }: Node): boolean {
    return this.shape.demand.affinity.every(({ topologyKey }, i) =>
      this.anchors[i]?.has(labels[topologyKey]),
    );
  }

  /** Whether the scheduler could place the pod at once. */
  get exist(): boolean {
    const anywhere = this.lacksAnchor && this.anchorsItself;
    for (const node of anywhere ? this.nodes() : this.nodesNearAnchor())
      if (this.isWithinSkew(node)) return true;
    return false;
  }

  /** Whether the node could take the pod at once, or as soon as a pod that it must follow has been placed there. */
  couldTake(node: Node): boolean {
    return this.mayTake(node) && (this.lacksAnchor || this.isNearAnchor(node)) && this.isWithinSkew(node);
  }

  private isWithinSkew({ labels }: Node): boolean {
    return this.skews.every(
      ({ spread, counts, least, leeway }) =>
        (counts.get(labels[spread.topologyKey] ?? '') ?? 0) <= least + leeway,
    );
  }

  private isShut({ name, labels }: Node): boolean {
    for (const { key, domains } of this.barred) if (domains.has(labels[key])) return true;
    return this.outlook.off.has(name);
  }

  private skewOf({ spread, tally, sizes }: Neighbours['spread'][number]): Skew {
    const { shape } = this;
    const { nodes, off } = this.outlook;
    const domainOf = (name: string, isOff: boolean): string | undefined =>
      spreadDomainAt(nodes, name, isOff, shape, spread);
    const counts = tally.countsAt(this.outlook);
    const lost = new Map<string, number>();
    if (spread.honorsTaints) nodes.work += off.size * EFFORT.count + sizes.size * EFFORT.visit;
    for (const name of spread.honorsTaints ? off : []) {
      const domain = domainOf(name, false);
      if (domain !== undefined && domainOf(name, true) === undefined)
        lost.set(domain, (lost.get(domain) ?? 0) + 1);
    }
    const remains = (domain: string): boolean => lost.get(domain) !== sizes.get(domain);
    const size = sizes.size - [...lost.keys()].filter((domain) => !remains(domain)).length;
    return {
      spread,
      counts,
      domains: lost.size === 0 ? namesOf(sizes) : namesOf(sizes).filter(remains),
      least: size < spread.minDomains || counts.size < size ? 0 : Math.min(...counts.values()),
      leeway: spread.maxSkew - Number(selects(spread, shape)),
    };
  }
}
