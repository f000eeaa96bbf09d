/** How much more work trials may do, in about a microsecond each. Once it is below zero, they prove nothing more. */
export interface Effort {
  left: number;
}

/**
 * After this much effort a round starts no more nodes beside those in progress. In a large cluster that is nearly
 * full, a close look at every queued node would take minutes. The larger it is, the more else a round has to do.
 */
export const mostEffort = (nodes: number): number => Math.max(100_000, 600_000 - 100 * nodes);

export const EFFORT = {
  /** To pass a node, a pod or a shape in a list. */
  visit: 0.1,
  /** To test a node's filters. */
  filter: 0.3,
  /** To count a node's places, or a pod in its domain. */
  count: 1,
  proof: 1,
  /** To weigh a node in a contest, and to ask if one rival reaches it. */
  contested: 10,
  pair: 0.25,
};

/** Beside that, a round may spend this much on finding the nodes on which a budget's pods are short of room. */
export const FOR_SHORTAGES = 600_000;

/** Once a round has spent this share of either effort, the rest is kept for nodes that can start. */
export const FOR_LOSERS = 0.25;

/** Work that finds room without a contest for a few nodes lets nodes start, so a round of any size may do this much. */
const MOST_WHEN_ROOMY = 600_000;

/** The share of such work that is charged. */
export const shareWhenRoomy = (nodes: number): number => mostEffort(nodes) / MOST_WHEN_ROOMY;
