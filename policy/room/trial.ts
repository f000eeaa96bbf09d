import type { Node } from '../cluster/node.js';
import { selects } from '../cluster/pod-rules.js';
import { barriersOf, type Barrier } from './barriers.js';
import { fewestRivalsWithSkew, UNFILLABLE, type Spot } from './bounds.js';
import { Capacity } from './capacity.js';
import { Contest, MOST_PAIRS } from './contest.js';
import { EFFORT, shareWhenRoomy, type Effort } from './effort.js';
import { grouped } from '../../values/grouped.js';
import type { Load } from './load.js';
import { hasNeighbours, type Outlook } from './neighbours.js';
import { Openings } from './openings.js';
import { lossesOf, lossesOfFollower, type Losses } from './plenty.js';
import type { Shape } from './shape.js';

/** That a shape has room, and how far that goes. */
export interface Proof {
  /** How many more pods it would hold against, if they are unrelated and no larger than the load's largest. */
  margin: number;
  /** The most that the loss of one node can take from the margin. */
  perNode: number;
}

/** Nodes are looked at until the margin is this much more than the load, so that a proof outlasts some starts. */
const AMPLE = 300;

/** Room is not scarce for a pod that is sure of one of so many nodes. */
const MANY_NODES = 500;

const capacities = new WeakMap<Outlook['nodes'], Capacity>();

/** Asks whether pods are sure of a node, in whatever order the scheduler places the load that they are part of. */
export class Trial {
  private readonly openings = new Map<Shape, Openings>();
  private readonly plainProofs = new Map<string, Proof | undefined>();
  /** How much of `work` is paid for, or was not this trial's. */
  private paid = 0;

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
    this.paid = this.work - EFFORT.proof;
    const quick =
      (this.heedsNoPod(shape) && this.withPlenty(shape, { nodes: 0 })) || this.proveWithRules(shape);
    this.pay(quick !== undefined);
    return quick ?? this.proveByContest(this.openingsOf(shape), hopeful);
  }

  /** The first of the shapes of which the node could take a pod. */
  firstFitting(shapes: readonly Shape[], node: Node): Shape | undefined {
    this.paid = this.work - shapes.length * EFFORT.filter;
    const found = shapes.find((shape) => this.openingsOf(shape).couldTake(node));
    this.pay();
    return found;
  }

  private get work(): number {
    return this.outlook.nodes.work + this.load.visited * EFFORT.filter;
  }

  /** Returns whether any effort is left. */
  private pay(roomy = false): boolean {
    const { work } = this;
    const share = roomy ? shareWhenRoomy(this.outlook.nodes.all.length) : 1;
    this.effort.left -= (work - this.paid) * share;
    this.paid = work;
    return this.effort.left >= 0;
  }

  private proveWithRules(shape: Shape): Proof | undefined {
    const openings = this.openingsOf(shape);
    const barriers = barriersOf(openings, this.load);
    const { lacksAnchor } = openings;
    if (lacksAnchor && !openings.anchorsItself) return undefined;
    const follows = lacksAnchor && this.anchorsInLoad(shape).length > 0;
    const losses = follows
      ? lossesOfFollower(openings, barriers, this.outlook.nodes)
      : lossesOf(openings, barriers);
    for (const bound of losses) {
      const proof = this.withPlenty(shape, bound);
      if (proof) return proof;
    }
    return this.proveQuickly(openings, barriers);
  }

  private proveByContest(openings: Openings, hopeful: boolean): Proof | undefined {
    const rivals = this.load.counts.size;
    const holds = (nodes: Node[]): boolean => {
      const { length } = nodes;
      if (length === 0 || !this.pay()) return false;
      const leavesRoom = new Contest(openings, nodes, this.load, this.openingsOf).leavesRoom();
      this.paid -= rivals + length * EFFORT.contested + Math.min(MOST_PAIRS, rivals * length) * EFFORT.pair;
      this.pay(leavesRoom && length >= MANY_NODES);
      return leavesRoom;
    };
    const choices = this.choicesOf(openings, hopeful);
    const proved = hopeful ? choices.some(holds) : choices.every(holds);
    this.pay();
    return proved ? { margin: 0, perNode: 1 } : undefined;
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

  /** Holds if the whole load fits without every node and zone that a rule could close. */
  private withPlenty(shape: Shape, { nodes, zones }: Losses): Proof | undefined {
    const { load, outlook } = this;
    const lost = { off: outlook.off, nodes, zones };
    let capacity = capacities.get(outlook.nodes);
    if (!capacity) capacities.set(outlook.nodes, (capacity = new Capacity(outlook.nodes)));
    const { places, perNode } = capacity.places(shape, load.largest, lost, 2 * load.size + AMPLE);
    return places >= load.size ? { margin: places - load.size, perNode } : undefined;
  }

  /** Takes every rival to be as large as the largest and able to go anywhere, and looks at no more nodes than it must. */
  private proveQuickly(openings: Openings, barriers: readonly Barrier[]): Proof | undefined {
    if (openings.lacksAnchor) return undefined;
    const { load, plainProofs } = this;
    const { shape } = openings;
    const plain = barriers.length === 0 && openings.ignoresPods;
    const key = plain ? `${shape.filters} ${load.size} ${Object.entries(load.largest).join()}` : '';
    if (plain && plainProofs.has(key)) return plainProofs.get(key);

    const spots: Spot[] = [];
    const margin = (): number => fewestRivalsWithSkew(spots, barriers, load.size - 1) - load.size;
    let [perNode, places, nextCheck] = [1, 0, 2 * load.size + AMPLE];
    let found: number | undefined;
    for (const node of openings.nodesNearAnchor()) {
      const cost = Math.min(UNFILLABLE, openings.fewestToFill(node, load.largest));
      spots.push({ node, cost });
      perNode = Math.max(perNode, cost);
      places += cost;
      found = undefined;
      if (places < nextCheck) continue;
      found = margin();
      if (found >= load.size + AMPLE) break;
      nextCheck = 2 * places;
    }
    this.outlook.nodes.work += spots.length * EFFORT.count;
    found ??= margin();
    const proof = found >= 0 ? { margin: found, perNode } : undefined;
    if (plain) plainProofs.set(key, proof);
    return proof;
  }

  private anchorsInLoad(shape: Shape): Shape[] {
    const { load } = this;
    return load
      .relatedTo(shape)
      .filter(
        (rival) =>
          load.besides(shape, rival) > 0 && shape.demand.affinity.every((term) => selects(term, rival)),
      );
  }

  /** The sets of nodes to which the pod may be confined. If it must follow another pod, there is one for each of that one's choices. */
  private choicesOf(openings: Openings, hopeful: boolean): Node[][] {
    const { shape, lacksAnchor, anchorsItself } = openings;
    const { affinity } = shape.demand;
    const near = [...openings.nodesNearAnchor()];
    if (affinity.length === 0 || (!lacksAnchor && !hopeful)) return [near];
    const anchors = this.anchorsInLoad(shape).map(this.openingsOf);
    const placeOf = ({ labels }: Node): string =>
      affinity.map(({ topologyKey }) => labels[topologyKey]).join();
    const places = new Set<string>();
    for (const anchor of anchors) {
      if (!this.pay()) return [[]];
      for (const node of anchor.nodes()) {
        places.add(placeOf(node));
        this.effort.left -= EFFORT.filter;
      }
    }
    if (places.size === 0) return [lacksAnchor && anchorsItself ? [...openings.nodes()] : near];
    if (!hopeful && !anchorsItself && !anchors.some(({ exist }) => exist)) return [[]];
    const byPlace = grouped(openings.nodes(), placeOf);
    const following = [...places].map((place) => byPlace.get(place) ?? []);
    return hopeful ? [near, ...following] : following;
  }
}
