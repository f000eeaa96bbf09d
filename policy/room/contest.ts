import type { Node } from '../cluster/node.js';
import { atLevel, barriersOf, domainOf, isPerNode, type Barrier } from './barriers.js';
import { fewestRivals, requestTooLittle, total, UNFILLABLE, type Spot } from './bounds.js';
import { grouped } from '../../values/grouped.js';
import type { Load } from './load.js';
import type { Openings } from './openings.js';
import type { Shape } from './shape.js';
import { unfillable } from './unfillable.js';

interface ReachedSpot extends Spot {
  rivals: Shape[];
}

interface Sizes {
  resource: string;
  /** `index` is a rival's place in the text that says which rivals reach a node. */
  rivals: { index: number; amount: number; count: number }[];
}

/** With more pairs of a rival and a node than this, every rival is taken to reach every node. */
export const MOST_PAIRS = 10_000;
/** Pools are also tried one by one, while there are no more than this. */
const FEW_POOLS = 8;

/** One pod against the rest of a load, for a set of nodes, counting each rival with its own size and where it can go. */
export class Contest {
  private readonly supply = new Map<Shape, number>();
  private readonly pools: { rivals: Shape[]; spots: ReachedSpot[]; cost: number }[];
  private readonly spots: ReachedSpot[];
  private readonly barriers: Barrier[];

  constructor(
    private readonly openings: Openings,
    nodes: readonly Node[],
    load: Load,
    private readonly openingsOf: (shape: Shape) => Openings,
  ) {
    for (const rival of load.counts.keys()) {
      const count = load.besides(openings.shape, rival);
      if (count > 0) this.supply.set(rival, count);
    }
    const all = [...this.supply.keys()];
    const everywhere = all.length * nodes.length > MOST_PAIRS ? '1'.repeat(all.length) : undefined;
    const theirs = everywhere ? [] : all.map(openingsOf);
    const byReach = grouped(
      nodes,
      (node) => everywhere ?? theirs.map((rival) => (rival.reaches(node) ? '1' : '0')).join(''),
    );
    const sizes = this.largestFirst(all);
    this.pools = [...byReach].map(([reach, pool]) => {
      const rivals = all.filter((_, i) => reach[i] === '1');
      const spots = pool.map((node) => ({ node, rivals, cost: this.costOf(node, sizes, reach) }));
      return { rivals, spots, cost: total(spots.map(({ cost }) => cost)) };
    });
    this.spots = this.pools.flatMap(({ spots }) => spots);
    const barriers = barriersOf(openings, load);
    this.barriers = barriers.map((barrier) => this.raised(barrier, barriers));
  }

  /** It is enough that the rivals cannot close some subset of the nodes. */
  leavesRoom(): boolean {
    const { pools } = this;
    if (this.staysOpen(this.spots)) return true;
    if (pools.length === 1) return false;
    if (pools.length <= FEW_POOLS && pools.some(({ spots }) => this.staysOpen(spots))) return true;
    return this.staysOpen(unfillable(pools, this.supply).flatMap(({ spots }) => spots));
  }

  private staysOpen(spots: readonly ReachedSpot[]): boolean {
    const near = rivalsAt(spots);
    const barriers = this.barriers.map((barrier) => this.narrowed(barrier, spots, near));
    const involved = new Set([...near, ...barriers.flatMap(({ rivals }) => [...rivals.keys()])]);
    if (fewestRivals(spots, barriers) > this.count(involved)) return true;
    const requested = Object.keys(this.openings.shape.demand.requests).map((resource): [string, number] => [
      resource,
      total([...near].map((rival) => (rival.demand.requests[resource] ?? 0) * this.count([rival]))),
    ]);
    return requestTooLittle(spots, barriers, Object.fromEntries(requested), (node, resource) =>
      this.openings.slack(node, resource),
    );
  }

  private count(rivals: Iterable<Shape>): number {
    return total([...rivals].map((rival) => this.supply.get(rival) ?? 0));
  }

  /** For each resource that the pod requests, the rivals that do too. Nearly every node may be a pool, so this is done once. */
  private largestFirst(rivals: readonly Shape[]): Sizes[] {
    return Object.keys(this.openings.shape.demand.requests).map((resource) => ({
      resource,
      rivals: rivals
        .map((rival, index) => ({
          index,
          amount: rival.demand.requests[resource] ?? 0,
          count: this.count([rival]),
        }))
        .filter(({ amount }) => amount > 0)
        .sort((a, b) => b.amount - a.amount),
    }));
  }

  /** How few of the rivals that reach a node can fill it. */
  private costOf(node: Node, sizes: readonly Sizes[], reach: string): number {
    const costs = sizes.map(({ resource, rivals }) => {
      let [slack, placed] = [this.openings.slack(node, resource), 0];
      for (const { index, amount, count } of rivals) {
        if (reach[index] !== '1') continue;
        if (amount * count > slack) return placed + Math.floor(slack / amount) + 1;
        slack -= amount * count;
        placed += count;
      }
      return UNFILLABLE;
    });
    return Math.min(...costs);
  }

  /** The barrier with only those rivals that can land in a domain of these spots. */
  private narrowed(barrier: Barrier, spots: readonly Spot[], near: ReadonlySet<Shape>): Barrier {
    const domains = new Set(spots.map(({ node }) => domainOf(barrier, node)));
    const landsInside = (rival: Shape): boolean => {
      for (const node of this.openingsOf(rival).nodes())
        if (domains.has(domainOf(barrier, node))) return true;
      return rival.demand.unmodelled !== undefined;
    };
    const rivals = [...barrier.rivals].filter(
      ([rival]) => near.has(rival) || (!isPerNode(barrier) && landsInside(rival)),
    );
    return { ...barrier, rivals: new Map(rivals) };
  }

  /**
   * Skew never closes the emptiest domain. So if the pod is shut out in the end, something else has closed that domain,
   * and the pods that did so have raised the count against which skew is measured.
   */
  private raised(barrier: Barrier, all: readonly Barrier[]): Barrier {
    const { skew, rivals } = barrier;
    const others = all.filter((other) => other !== barrier);
    if (!skew || others.some((other) => !isPerNode(other) && other.rivals.size > 0)) return barrier;
    const { domains, counts, spread } = skew;
    if (domains.length < spread.minDomains) return barrier;
    const byDomain = grouped(this.spots, ({ node }) => domainOf(barrier, node));
    let least = UNFILLABLE;
    for (const domain of domains) {
      const spots = byDomain.get(domain) ?? [];
      const near = rivalsAt(spots);
      const cost = fewestRivals(spots, others);
      const uncounted = this.count([...near].filter((rival) => !rivals.has(rival)));
      if (cost <= this.count(near))
        least = Math.min(least, (counts.get(domain) ?? 0) + Math.max(0, cost - uncounted));
    }
    return atLevel(skew, rivals, least);
  }
}

function rivalsAt(spots: readonly ReachedSpot[]): Set<Shape> {
  const all = new Set<Shape>();
  for (const rivals of new Set(spots.map((spot) => spot.rivals))) for (const rival of rivals) all.add(rival);
  return all;
}
