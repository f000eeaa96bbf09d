import type { Node } from '../cluster/node.js';
import { selects } from '../cluster/pod-rules.js';
import { barriersOf, isPerNode, type Barrier } from './barriers.js';
import { fewestRivalsWithSkew, total, UNFILLABLE, type Spot } from './bounds.js';
import { Capacity, type Zones } from './capacity.js';
import { Contest, MOST_PAIRS } from './contest.js';
import { grouped } from '../../values/grouped.js';
import type { Load } from './load.js';
import { hasNeighbours, type Outlook } from './neighbours.js';
import { Openings } from './openings.js';
import type { Shape } from './shape.js';

/** That a shape has room, and how far that goes. */
export interface Proof {
  /** How many more pods it would hold against, if they are unrelated and no larger than the load's largest. */
  margin: number;
  /** The most that the loss of one node can take from the margin. */
  perNode: number;
}

/** How much more work trials may do, in about a microsecond each. Once it is below zero, they prove nothing more. */
export interface Effort {
  left: number;
}

/** What it costs to test a node's filters, to count its places, to weigh it in a contest, and to ask if one rival reaches it. */
const EFFORT = { filter: 0.3, spot: 1, contested: 10, pair: 0.25 };

/** Nodes are looked at until the margin is this much more than the load, so that a proof outlasts some starts. */
const AMPLE = 300;

const capacities = new WeakMap<Outlook['nodes'], Capacity>();

/** Asks whether pods are sure of a node, in whatever order the scheduler places the load that they are part of. */
export class Trial {
  private readonly openings = new Map<Shape, Openings>();
  private readonly plainProofs = new Map<string, Proof | undefined>();

  constructor(
    private readonly outlook: Outlook,
    private readonly load: Load,
    private readonly effort: Effort = { left: Infinity },
  ) {}

  /**
   * Undefined if some order may leave a pod of the shape without a node. With `hopeful`, a pod that it must follow is
   * taken to pick a node that suits both.
   */
  prove(shape: Shape, hopeful = false): Proof | undefined {
    if (this.effort.left < 0) return undefined;
    const plenty = this.heedsNoPod(shape) && this.withPlenty(shape, 0);
    if (plenty) return plenty;
    const { nodes } = this.outlook;
    const { tested } = nodes;
    const proof = this.proveWithRules(shape, hopeful);
    this.effort.left -= (nodes.tested - tested) * EFFORT.filter;
    return proof;
  }

  private proveWithRules(shape: Shape, hopeful: boolean): Proof | undefined {
    const openings = this.openingsOf(shape);
    const barriers = barriersOf(openings, this.load);
    const quick = this.proveByPlenty(openings, barriers) ?? this.proveQuickly(openings, barriers);
    if (quick) return quick;
    const choices = this.choicesOf(openings, hopeful);
    const holds = (nodes: Node[]): boolean =>
      nodes.length > 0 && new Contest(openings, nodes, this.load, this.openingsOf).leavesRoom();
    const rivals = this.load.counts.size;
    for (const { length } of choices)
      this.effort.left -=
        rivals + length * EFFORT.contested + Math.min(MOST_PAIRS, rivals * length) * EFFORT.pair;
    return (hopeful ? choices.some(holds) : choices.every(holds)) ? { margin: 0, perNode: 1 } : undefined;
  }

  /** Whether the shape is known to be at risk. */
  readonly fails = (shape: Shape, hopeful = false): boolean =>
    !shape.otherScheduler && !this.prove(shape, hopeful);

  /**
   * How many of these pods are sure of a node when they join the load, leaving out each that would spoil that.
   * `anchors` move with them, and are taken to pick nodes that suit them.
   */
  countFitting(shapes: readonly Shape[], anchors: readonly Shape[] = []): number {
    const fails = (shape: Shape): boolean => this.fails(shape, anchors.length > 0);
    const kept: Shape[] = [];
    const refused = new Set<Shape>();
    for (const shape of shapes) {
      if (refused.has(shape)) continue;
      const tried = [shape, ...kept];
      if (this.load.with([...tried, ...anchors], () => [...new Set(tried)].some(fails))) refused.add(shape);
      else kept.push(shape);
    }
    return kept.length;
  }

  /** Whether the shape is at risk when these pods, which include its own, join the load. */
  failsWith(shape: Shape, shapes: readonly Shape[]): boolean {
    return this.load.with(shapes, () => this.fails(shape));
  }

  /** The shapes that are at risk when these pods join the load. */
  failingAmong(shapes: readonly Shape[]): Shape[] {
    return this.load.with(shapes, () => [...new Set(shapes)].filter((shape) => this.fails(shape)));
  }

  readonly openingsOf = (shape: Shape): Openings => {
    let openings = this.openings.get(shape);
    if (!openings) this.openings.set(shape, (openings = new Openings(shape, this.outlook)));
    return openings;
  };

  /** Most shapes are like this, and need neither openings nor barriers. */
  private heedsNoPod(shape: Shape): boolean {
    return (
      shape.terms.length + shape.demand.ports.length === 0 &&
      !hasNeighbours(shape, this.outlook) &&
      this.load.relatedTo(shape).length === 0
    );
  }

  /** Holds if the whole load fits without every node that a rule could close, and in each zone that it is spread over. */
  private proveByPlenty(openings: Openings, barriers: readonly Barrier[]): Proof | undefined {
    const { shape, barredHosts } = openings;
    const [wide, ...more] = barriers.filter((barrier) => !isPerNode(barrier));
    if (
      barredHosts === undefined ||
      shape.demand.ports.length + shape.demand.affinity.length + more.length > 0
    )
      return undefined;
    const zones = wide?.skew && { key: wide.skew.spread.topologyKey, domains: wide.skew.domains };
    if (wide && (zones?.domains.length ?? 0) < (wide.skew?.spread.minDomains ?? 1)) return undefined;
    const closable = barriers
      .filter(isPerNode)
      .map(({ rivals, skew }) => total(rivals.values()) + (skew?.counts.size ?? 0));
    return this.withPlenty(shape, barredHosts + total(closable), zones);
  }

  private withPlenty(shape: Shape, closed: number, zones?: Zones): Proof | undefined {
    const { load, outlook } = this;
    const lost = outlook.off.size + closed;
    let capacity = capacities.get(outlook.nodes);
    if (!capacity) capacities.set(outlook.nodes, (capacity = new Capacity(outlook.nodes)));
    const { places, perNode } = capacity.places(shape, load.largest, lost, 2 * load.size + AMPLE, zones);
    return places >= load.size ? { margin: places - load.size, perNode } : undefined;
  }

  /** Takes every rival to be as large as the largest and able to go anywhere, and looks at no more nodes than it must. */
  private proveQuickly(openings: Openings, barriers: readonly Barrier[]): Proof | undefined {
    if (openings.lacksAnchor) return undefined;
    const { load, plainProofs } = this;
    const { shape } = openings;
    const plain = barriers.length === 0 && openings.ignoresPods;
    const key = plain
      ? `${shape.demand.id} ${shape.reach} ${load.size} ${Object.entries(load.largest).join()}`
      : '';
    if (plain && plainProofs.has(key)) return plainProofs.get(key);

    const spots: Spot[] = [];
    const margin = (): number => fewestRivalsWithSkew(spots, barriers, load.size - 1) - load.size;
    let [perNode, nextCheck] = [1, 4];
    for (const node of openings.nodes()) {
      if (!openings.isNearAnchor(node)) continue;
      const cost = Math.min(UNFILLABLE, openings.fewestToFill(node, load.largest));
      perNode = Math.max(perNode, cost);
      if (spots.push({ node, cost }) < nextCheck) continue;
      if (margin() >= load.size + AMPLE) break;
      nextCheck *= 2;
    }
    this.effort.left -= spots.length * EFFORT.spot;
    const found = margin();
    const proof = found >= 0 ? { margin: found, perNode } : undefined;
    if (plain) plainProofs.set(key, proof);
    return proof;
  }

  /** The sets of nodes to which the pod may be confined. If it must follow another pod, there is one for each of that one's choices. */
  private choicesOf(openings: Openings, hopeful: boolean): Node[][] {
    const { shape, lacksAnchor, anchorsItself } = openings;
    const { affinity } = shape.demand;
    const nodes = [...openings.nodes()];
    const near = nodes.filter((node) => openings.isNearAnchor(node));
    if (affinity.length === 0 || (!lacksAnchor && !hopeful)) return [near];
    const anchors = this.load
      .relatedTo(shape)
      .filter(
        (rival) => this.load.besides(shape, rival) > 0 && affinity.every((term) => selects(term, rival)),
      )
      .map(this.openingsOf);
    const placeOf = ({ labels }: Node): string =>
      affinity.map(({ topologyKey }) => labels[topologyKey]).join();
    const places = new Set(anchors.flatMap((anchor) => [...anchor.nodes()].map(placeOf)));
    if (places.size === 0) return [lacksAnchor && anchorsItself ? nodes : near];
    if (!hopeful && !anchorsItself && !anchors.some(({ exist }) => exist)) return [[]];
    const byPlace = grouped(nodes, placeOf);
    const following = [...places].map((place) => byPlace.get(place) ?? []);
    return hopeful ? [near, ...following] : following;
  }
}
