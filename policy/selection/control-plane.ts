import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { controlPlaneDown, isControlPlane } from '../membership.js';
import type { Limit } from './situation.js';

export const afterWorkers = (node: string): Blocker => ({
  kind: 'ControlPlane',
  object: node,
  message: 'it is a control-plane node, so it goes alone, after the workers',
});

/** A control-plane node is out alone, and only while all the others are Ready. */
export const controlPlaneLimit: Limit = ({ cluster, settings, out }) => {
  let controlPlane: Node[] | undefined;
  const queue = (): Blocker | undefined => {
    const name = out.find(({ slot }) => slot.controlPlane)?.entry.node;
    if (name === undefined) return undefined;
    return {
      kind: 'ControlPlane',
      object: name,
      message: `control-plane node ${name} is in progress, and goes alone`,
    };
  };
  return {
    queue,
    holds: (candidate) => {
      if (!candidate.controlPlane) return queue();
      controlPlane ??= [...cluster.nodes.values()].filter((node) => isControlPlane(node, settings));
      const busy = new Set(out.map(({ entry }) => entry.node));
      const down = controlPlaneDown(
        candidate.node.name,
        controlPlane.filter(({ name }) => !busy.has(name)),
      );
      return down ?? (busy.size === 0 ? undefined : (queue() ?? afterWorkers(candidate.node.name)));
    },
  };
};
