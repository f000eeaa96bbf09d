// A pod is left without a node only if its rivals shut it out of every node that would take it. These functions give
// what that would take at the least, in any order of placement. If the rivals fall short of it, the pod has room.
import type { Node } from '../cluster/node.js';
import type { Resources } from '../cluster/resources.js';
import { atLevel, domainOf, isPerNode, type Barrier } from './barriers.js';
import { grouped } from '../../values/grouped.js';

/** A node that would take the pod. */
export interface Spot {
  node: Node;
  /** The fewest rivals that can fill it. */
  cost: number;
}

/** Stands for a node that nothing can fill. It is finite, so that costs can be subtracted. */
export const UNFILLABLE = 1e9;

export function total(numbers: Iterable<number>): number {
  let sum = 0;
  for (const number of numbers) sum += number;
  return sum;
}

const costOf = (spots: readonly Spot[]): number => spots.reduce((sum, { cost }) => sum + cost, 0);

/** How many of the amounts the supply covers, smallest first. */
function covered(amounts: number[], supply: number): number {
  let left = supply;
  return amounts.sort((a, b) => a - b).filter((amount) => (left -= amount) >= 0).length;
}

const unbarred = (spots: readonly Spot[], barriers: readonly Barrier[]): Spot[] =>
  spots.filter(({ node }) => barriers.every((barrier) => needsAt(barrier, node) > 0));

function needsAt(barrier: Barrier, node: Node): number {
  const domain = domainOf(barrier, node);
  return domain === undefined ? Infinity : barrier.needs(domain);
}

/** The fewest rivals that can shut the pod out of all these spots. */
export function fewestRivals(spots: readonly Spot[], barriers: readonly Barrier[]): number {
  const open = unbarred(spots, barriers);
  const active = barriers.filter(({ rivals }) => rivals.size > 0);
  if (active.length === 0) return costOf(open);
  const closed = active.map((barrier) => worstClosed(open, barrier, costOf));
  const rest = costOf(open) - total(closed.flat());
  const ifFewCanBar = rest > 0 ? rest + Math.max(...closed.map(({ length }) => length)) : 0;
  return Math.max(ifFewCanBar, ifAllCanBar(open, active));
}

/**
 * The same, with one more argument for a spread constraint over zones or the like. Skew never closes the emptiest
 * domain, so a domain that `rivals` pods cannot close in another way is not the emptiest when the pod is shut out.
 */
export function fewestRivalsWithSkew(
  spots: readonly Spot[],
  barriers: readonly Barrier[],
  rivals: number,
): number {
  const plain = fewestRivals(spots, barriers);
  const [wide, ...more] = barriers.filter((barrier) => !isPerNode(barrier));
  if (!wide?.skew || more.length > 0) return plain;
  const { domains, counts, spread } = wide.skew;
  if (domains.length < spread.minDomains) return plain;
  const others = barriers.filter(isPerNode);
  const byDomain = grouped(spots, ({ node }) => domainOf(wide, node));
  let [least, holdsUpTo] = [UNFILLABLE, UNFILLABLE];
  for (const domain of domains) {
    const cost = fewestRivals(byDomain.get(domain) ?? [], others);
    if (cost > rivals) holdsUpTo = Math.min(holdsUpTo, cost);
    else least = Math.min(least, counts.get(domain) ?? 0);
  }
  const raised = fewestRivals(spots, [...others, atLevel(wide.skew, wide.rivals, least)]);
  return Math.max(plain, Math.min(raised, holdsUpTo));
}

/** The worth of the best domains, as many as the barrier's rivals can close. */
function worstClosed(spots: Spot[], barrier: Barrier, worth: (spots: Spot[]) => number): number[] {
  const supply = total(barrier.rivals.values());
  const domains = [...grouped(spots, ({ node }) => domainOf(barrier, node))].filter(
    ([domain]) => barrier.needs(domain) <= supply,
  );
  const needs = domains.map(([domain]) => barrier.needs(domain));
  return domains
    .map(([, inside]) => worth(inside))
    .sort((a, b) => b - a)
    .slice(0, covered(needs, supply));
}

/** Each node and each domain is closed in the cheapest way. That is exact when the rivals are all like the pod. */
function ifAllCanBar(spots: Spot[], barriers: Barrier[]): number {
  const needs = (some: Barrier[], node: Node): number => Math.min(...some.map((one) => needsAt(one, node)));
  const [narrow, wide] = [barriers.filter(isPerNode), barriers.filter((barrier) => !isPerNode(barrier))];
  const cheapest = spots.map(({ node, cost }) => ({ node, cost: Math.min(cost, needs(narrow, node)) }));
  const [first] = wide;
  if (!first) return costOf(cheapest);
  // The domains of two keys may cross, so that one rival closes parts of both.
  if (wide.some(({ key }) => key !== first.key)) return Math.min(1, spots.length);
  const domains = grouped(cheapest, ({ node }) => domainOf(first, node) ?? `node ${node.name}`);
  return total(
    [...domains.values()].map((inside) =>
      Math.min(costOf(inside), inside[0] ? needs(wide, inside[0].node) : 0),
    ),
  );
}

/** Whether the rivals request too little in all to fill these spots. A few large pods make counting too careful. */
export function requestTooLittle(
  spots: readonly Spot[],
  barriers: readonly Barrier[],
  requested: Resources,
  slack: (node: Node, resource: string) => number,
): boolean {
  const roomiest = unbarred(spots, barriers).sort((a, b) => b.cost - a.cost);
  for (let size = roomiest.length; size > 0; size = Math.floor(size * 0.75)) {
    const some = roomiest.slice(0, size);
    const barred = barriers.flatMap((barrier) => worstClosed(some, barrier, ({ length }) => length));
    const filled = Object.entries(requested).map(([resource, amount]) =>
      covered(
        some.map(({ node }) => slack(node, resource) + 1),
        amount,
      ),
    );
    if (total(barred) + total(filled) < size) return true;
  }
  return false;
}
