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

/** Undefined if the rules are too tangled to tell without a look at the nodes. */
export function lossesOf(openings: Openings, barriers: readonly Barrier[]): Losses | undefined {
  const closable = barriers
    .filter(isPerNode)
    .map(({ rivals, skew }) => total(rivals.values()) + (skew?.counts.size ?? 0));
  const nodes = openings.hostsRuledOut + total(closable);
  const wide = barriers.filter((barrier) => !isPerNode(barrier));
  const keys = openings.keys.filter((key) => key !== HOSTNAME);
  const skew = wide.find((barrier) => barrier.skew)?.skew;
  if (skew) {
    const { spread, domains } = skew;
    if (wide.length > 1 || keys.length > 0 || domains.length < spread.minDomains) return undefined;
    return { nodes, zones: { key: spread.topologyKey, each: domains } };
  }
  const [key, ...more] = new Set([...keys, ...wide.map((barrier) => barrier.key)]);
  if (key === undefined) return { nodes };
  if (more.length > 0) return undefined;
  const closed = total(wide.map(({ rivals }) => total(rivals.values())));
  return { nodes, zones: { key, isOpen: (domain) => openings.isOpen(key, domain), closed } };
}

/** The same for a pod whose affinity another pod of the load may decide, by going to any zone first. */
export function lossesOfFollower(openings: Openings, barriers: readonly Barrier[], nodes: Nodes): Losses | undefined {
  const [key, ...more] = new Set(openings.shape.demand.affinity.map(({ topologyKey }) => topologyKey));
  if (key === undefined || key === HOSTNAME || more.length > 0) return undefined;
  const losses = lossesOf(openings, barriers);
  if (!losses || losses.zones) return undefined;
  return { ...losses, zones: { key, each: [...nodes.byValue(key).keys()] } };
}
