import type { Node } from '../cluster/node.js';
import { portsClash, selects } from '../cluster/pod-rules.js';
import type { Load } from './load.js';
import { HOSTNAME } from './nodes.js';
import type { Openings, Skew } from './openings.js';
import type { Shape } from './shape.js';

/** A way in which rivals can shut a pod out of a whole domain, however much room is left there. */
export interface Barrier {
  /** The topology key. Undefined makes each node a domain. */
  key: string | undefined;
  /** How many pods of each shape can take part. */
  rivals: ReadonlyMap<Shape, number>;
  /** How many of them must land in the domain. */
  needs(domain: string): number;
  skew?: Skew;
}

export const domainOf = ({ key }: Barrier, node: Node): string | undefined =>
  key === undefined ? node.name : node.labels[key];

export const isPerNode = ({ key }: Barrier): boolean => key === undefined || key === HOSTNAME;

/** The barrier of a spread constraint, once its emptiest domain has at least `least` pods. */
export const atLevel = (skew: Skew, rivals: Barrier['rivals'], least: number): Barrier => ({
  key: skew.spread.topologyKey,
  rivals,
  needs: (domain) => Math.max(0, least + skew.leeway + 1 - (skew.counts.get(domain) ?? 0)),
  skew,
});

/** The barriers that the rest of the load can raise against one pod. */
export function barriersOf({ shape, skews }: Openings, load: Load): Barrier[] {
  const related = load.relatedTo(shape).filter((rival) => load.besides(shape, rival) > 0);
  if (related.length + skews.length === 0) return [];
  const counted = (rivals: Shape[]): Barrier['rivals'] =>
    new Map(rivals.map((rival) => [rival, load.besides(shape, rival)]));
  const byKey = new Map<string | undefined, Shape[]>();
  for (const rival of related) {
    for (const key of keysBetween(shape, rival)) if (!byKey.get(key)?.push(rival)) byKey.set(key, [rival]);
  }
  return [
    ...[...byKey].map(([key, rivals]): Barrier => ({ key, rivals: counted(rivals), needs: () => 1 })),
    ...skews.map((skew) =>
      atLevel(skew, counted(related.filter((rival) => selects(skew.spread, rival))), skew.least),
    ),
  ];
}

/** The topology keys by which two pods keep each other out. */
function keysBetween(a: Shape, b: Shape): Set<string | undefined> {
  const keys = new Set<string | undefined>();
  for (const term of a.demand.antiAffinity) if (selects(term, b)) keys.add(term.topologyKey);
  for (const term of b.demand.antiAffinity) if (selects(term, a)) keys.add(term.topologyKey);
  if (portsClash(a.demand.ports, b.demand.ports)) keys.add(undefined).delete(HOSTNAME);
  return keys;
}
