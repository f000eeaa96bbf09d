import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { isFinished } from '../cluster/pod.js';
import { busyWorker } from '../drain/running-commands.js';
import { treatmentOf } from '../drain/treatment.js';
import { hasPlaceOutside } from '../drain/workers.js';
import { settingsOn } from '../pools.js';
import type { Limit, SelectionState } from './selection-state.js';

/**
 * A node waits while a worker on it runs an update or a repair step, since its drain would only wait with a slot. And
 * the nodes that can run the queue's own workers are never all in progress at once.
 */
export const workerLimit: Limit = (state) => {
  const { running } = state.survey;
  const busy = [...running.keys()].flatMap((key) => state.cluster.pods.get(key) ?? []);
  return {
    holds: ({ node }) => {
      const worker = busy.find((pod) => pod.node === node.name && !isFinished(pod));
      return worker ? busyWorker(worker, running) : lastPlace(node, state);
    },
  };
};

function lastPlace(node: Node, state: SelectionState): Blocker | undefined {
  const { workers, out } = state;
  if (!workers || out.length === 0 || treatmentOf(workers.self, settingsOn(node.name, state)) !== 'evict')
    return undefined;
  if (hasPlaceOutside([node.name, ...out.map(({ entry }) => entry.node)], state)) return undefined;
  const message = "while it is out with the nodes in progress, no node could run the queue's own worker";
  return { kind: 'Turn', object: node.name, message };
}
