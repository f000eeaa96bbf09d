import type { Node } from '../cluster/node.js';
import type { Resources } from '../cluster/resources.js';
import { total } from './bounds.js';
import { EFFORT } from './effort.js';
import { inService, type Nodes } from './nodes.js';
import { allows, type Shape } from './shape.js';

/** No node counts for more pods than this, which bounds what is lost with one. */
const MOST_PER_NODE = 32;

interface Count {
  /** The sizes of the resources that the shape requests. */
  sizes: readonly (readonly [string, number])[];
  next: number;
  /** By the value of the topology key, or under the empty string if there is none. */
  places: Map<string, number>;
  byNode: Map<string, number>;
  /** How often the counted nodes have each host port in use. */
  ports: Map<number, number>;
  /** The most places that one of the counted nodes has. */
  most: number;
  /** `places` without the nodes that were last off. */
  without?: { off: ReadonlySet<string>; places: ReadonlyMap<string, number> };
}

export type Zones =
  /** The pod may be left with any one of these. */
  | { key: string; each: readonly string[] }
  /** It can use all that are open, but rivals may close so many of them. */
  | { key: string; isOpen(domain: string): boolean; closed: number };

/** The nodes that a pod cannot count on: those that are off, so many others, and those outside its zones. */
interface Lost {
  off: ReadonlySet<string>;
  nodes: number;
  zones?: Zones;
}

const zoneOf = (node: Node | undefined, key: string | undefined): string =>
  key === undefined ? '' : (node?.labels[key] ?? '');

function placesIn(places: ReadonlyMap<string, number>, zones: Zones | undefined): number {
  if (!zones) return places.get('') ?? 0;
  if ('each' in zones) {
    let fewest = zones.each.length === 0 ? 0 : Infinity;
    for (const domain of zones.each) fewest = Math.min(fewest, places.get(domain) ?? 0);
    return fewest;
  }
  const open = [...places].filter(([domain]) => zones.isOpen(domain)).map(([, count]) => count);
  return total(open.sort((a, b) => b - a).slice(zones.closed));
}

/**
 * Counts how many pods as large as a load's largest the nodes could take. Many shapes share one count, so in a cluster
 * with plenty of room it spares each of them a look at the nodes.
 */
export class Capacity {
  private readonly counts = new Map<string, Count>();
  /** The same by family and topology key, for the last `largest`. It seldom differs from one shape to the next. */
  private readonly recent = new Map<string, Map<string | undefined, Count>>();
  private largest: Resources | undefined;

  constructor(private readonly nodes: Nodes) {}

  /**
   * The places on nodes that allow the shape, after the worst of these losses. `perNode` is what the loss of each
   * further node could take. It may stop at `enough`.
   */
  places(
    shape: Shape,
    largest: Resources,
    { off, nodes, zones }: Lost,
    enough: number,
  ): { places: number; perNode: number } {
    const count = this.countFor(shape, largest, zones?.key);
    const left = (places: ReadonlyMap<string, number>, lost: number): number => {
      let taken = 0;
      for (const { port } of shape.demand.ports) taken += count.ports.get(port) ?? 0;
      this.nodes.work += places.size * EFFORT.visit;
      return placesIn(places, zones) - (lost + taken) * count.most;
    };
    const among = this.nodes.worthTrying(shape);
    for (;;) {
      const places = left(count.places, off.size + nodes);
      if (places >= enough) return { places, perNode: count.most };
      if (count.next >= among.length) break;
      const batch = Math.max(16, count.next >> 3);
      this.add(count, among.slice(count.next, (count.next += batch)), shape, zones?.key);
    }
    return { places: left(this.without(count, off, zones?.key), nodes), perNode: count.most };
  }

  private add(count: Count, nodes: readonly Node[], shape: Shape, key: string | undefined): void {
    const keys = [...shape.demand.spread, ...shape.demand.affinity].map(({ topologyKey }) => topologyKey);
    if (key !== undefined) keys.push(key);
    this.nodes.work += nodes.length * EFFORT.count;
    for (const node of nodes) {
      if (!inService(node) || !allows(node, shape) || !keys.every((each) => each in node.labels)) continue;
      const zone = zoneOf(node, key);
      const places = this.placesOn(node, count.sizes);
      count.places.set(zone, (count.places.get(zone) ?? 0) + places);
      count.byNode.set(node.name, places);
      count.most = Math.max(count.most, places);
      for (const { port } of this.nodes.usageOf(node.name).ports)
        count.ports.set(port, (count.ports.get(port) ?? 0) + 1);
    }
  }

  /** It is asked only once all nodes are counted. */
  private without(
    count: Count,
    off: ReadonlySet<string>,
    key: string | undefined,
  ): ReadonlyMap<string, number> {
    if (count.without?.off === off) return count.without.places;
    const places = new Map(count.places);
    const { byNode } = count;
    this.nodes.work += Math.min(off.size, byNode.size) * EFFORT.visit;
    for (const name of off.size < byNode.size ? off : byNode.keys()) {
      const lost = byNode.get(name);
      if (!lost || !off.has(name)) continue;
      const zone = key === undefined ? '' : zoneOf(this.nodes.get(name), key);
      places.set(zone, (places.get(zone) ?? 0) - lost);
    }
    count.without = { off, places };
    return places;
  }

  private countFor({ family, demand }: Shape, largest: Resources, key: string | undefined): Count {
    if (largest !== this.largest) this.recent.clear();
    this.largest = largest;
    let byKey = this.recent.get(family);
    if (!byKey) this.recent.set(family, (byKey = new Map<string | undefined, Count>()));
    let count = byKey.get(key);
    if (count) return count;
    const sizes = Object.keys(demand.requests).map((name) => [name, largest[name] ?? 1] as const);
    const id = `${family} ${sizes.join()} ${key}`;
    count = this.counts.get(id) ?? {
      sizes,
      next: 0,
      places: new Map(),
      byNode: new Map(),
      ports: new Map(),
      most: 1,
    };
    this.counts.set(id, count);
    byKey.set(key, count);
    return count;
  }

  private placesOn({ name, allocatable }: Node, sizes: readonly (readonly [string, number])[]): number {
    const used = this.nodes.usageOf(name).all;
    const fitting = sizes.map(([resource, size]) =>
      allocatable ? Math.floor(((allocatable[resource] ?? 0) - (used[resource] ?? 0)) / size) : Infinity,
    );
    return Math.max(0, Math.min(MOST_PER_NODE, ...fitting));
  }
}
