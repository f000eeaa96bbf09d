import { isTurn, type Blocker } from '../blocker.js';
import { isSteered } from '../marks/marks.js';
import type { Entry } from '../queue/entry.js';
import { unprovenGroup } from './canary.js';
import type { Situation } from './situation.js';

/**
 * The nodes that evicted pods should keep off. There are none while the queue cannot start nodes, nor before
 * the canaries have passed: until then a rebooted node is the last place to send pods to.
 */
export function steeredNodes(situation: Situation, queueBlockers: readonly Blocker[]): Set<string> {
  const { settings, head, open, cluster } = situation;
  if (!settings.drain.steerPods || head.paused || head.halted || !queueBlockers.every(isTurn))
    return new Set();
  const unproven =
    settings.canary &&
    open.some((entry) => {
      const node = cluster.nodes.get(entry.node);
      return node && unprovenGroup(entry, node, situation) !== undefined;
    });
  // The cordon takes the taint off. A patch just before it would only make it conflict.
  const waits = ({ status, node: name }: Entry): boolean => {
    const node = status === 'draining' && cluster.nodes.get(name);
    return node ? isSteered(node, situation.queue) : status === 'queued';
  };
  return new Set(unproven ? [] : open.filter(waits).map(({ node }) => node));
}
