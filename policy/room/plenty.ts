import { isPerNode, type Barrier } from './barriers.js';
import { total } from './bounds.js';
import type { Zones } from './capacity.js';
import { HOSTNAME, type Nodes } from './nodes.js';
import type { Openings } from './openings.js';

/** What the rules about other pods can take from a pod at the worst: so many nodes, and some zones or the like. */
export interface Losses {
  nodes: number;
  zones?: Zones;
}

/** Ways to bound them, of which each holds. There is none if the rules are too tangled to tell without a look at the nodes. */
export function lossesOf(openings: Openings, barriers: readonly Barrier[]): Losses[] {
  const closable = barriers
    .filter(isPerNode)
    .map(({ rivals, skew }) => total(rivals.values()) + (skew?.counts.size ?? 0));
  const nodes = openings.hostsRuledOut + total(closable);
  const wide = barriers.filter((barrier) => !isPerNode(barrier));
  const keys = openings.keys.filter((key) => key !== HOSTNAME);
  const [key, ...more] = new Set([...keys, ...wide.map((barrier) => barrier.key)]);
  if (key === undefined) return [{ nodes }];
  if (more.length > 0) return [];
  const supplyOf = ({ rivals }: Barrier): number => total(rivals.values());
  const spreads = wide.flatMap((barrier) => (barrier.skew ? { barrier, supply: supplyOf(barrier) } : []));
  const isOpen = (domain: string): boolean =>
    openings.isOpen(key, domain) && spreads.every(({ barrier, supply }) => barrier.needs(domain) > supply);
  const closed = total(wide.filter(({ skew }) => !skew).map(supplyOf));
  const inOpenZones = { nodes, zones: { key, isOpen, closed } };
  // Skew never closes the emptiest domain, whichever that turns out to be.
  const skew = wide.length === 1 && keys.length === 0 ? wide[0]?.skew : undefined;
  if (!skew || skew.domains.length < skew.spread.minDomains) return [inOpenZones];
  return [{ nodes, zones: { key, each: skew.domains } }, inOpenZones];
}

/** The same for a pod whose affinity another pod of the load may decide, by going to any zone first. */
export function lossesOfFollower(openings: Openings, barriers: readonly Barrier[], nodes: Nodes): Losses[] {
  const [key, ...more] = new Set(openings.shape.demand.affinity.map(({ topologyKey }) => topologyKey));
  if (key === undefined || key === HOSTNAME || more.length > 0) return [];
  const each = [...nodes.byValue(key).keys()];
  return lossesOf(openings, barriers).flatMap((losses) =>
    losses.zones ? [] : { ...losses, zones: { key, each } },
  );
}
