import type { Node } from '../cluster/node.js';
import type { Resources } from '../cluster/resources.js';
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
  /** The most places that one of the counted nodes has. */
  most: number;
}

export interface Zones {
  key: string;
  domains: readonly string[];
}

const EVERYWHERE = [''];

function fewestOf({ places }: Count, domains: readonly string[]): number {
  let fewest = Infinity;
  for (const domain of domains) fewest = Math.min(fewest, places.get(domain) ?? 0);
  return fewest;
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
   * The places on nodes that allow the shape, in the zone that has fewest if there are zones, after the loss of the
   * `lost` roomiest nodes. `perNode` is what each further loss could take. It may stop at `enough`.
   */
  places(
    shape: Shape,
    largest: Resources,
    lost: number,
    enough: number,
    zones?: Zones,
  ): { places: number; perNode: number } {
    const count = this.countFor(shape, largest, zones?.key);
    const domains = zones?.domains ?? EVERYWHERE;
    const left = (): number => (domains.length === 0 ? 0 : fewestOf(count, domains)) - lost * count.most;
    const among = this.nodes.worthTrying(shape);
    while (count.next < among.length && left() < enough) {
      const keys = shape.demand.spread.map(({ topologyKey }) => topologyKey);
      for (const node of among.slice(count.next, (count.next += 16))) {
        if (!inService(node) || !allows(node, shape) || !keys.every((key) => key in node.labels)) continue;
        const zone = zones ? (node.labels[zones.key] ?? '') : '';
        const places = this.placesOn(node, count.sizes);
        count.places.set(zone, (count.places.get(zone) ?? 0) + places);
        count.most = Math.max(count.most, places);
      }
    }
    return { places: left(), perNode: count.most };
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
    count = this.counts.get(id) ?? { sizes, next: 0, places: new Map<string, number>(), most: 1 };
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
