import type { Blocker } from '../blocker.js';
import { controlPlaneDown, controlPlaneTaken } from '../membership.js';
import type { Limit } from './selection-state.js';

export const afterWorkers = (node: string): Blocker => ({
  kind: 'ControlPlane',
  object: node,
  message: 'it is a control-plane node, so it goes alone, after the workers',
});

/** A control-plane node goes only while all the others are Ready, and none is parked. */
export const quorumLimit: Limit = ({ survey, out, parked }) => ({
  holds: ({ entry, node, controlPlane }) => {
    if (!controlPlane || entry.repair?.force) return undefined;
    // Its Node may have been deleted, so only the queue knows of it.
    const other = parked.find(({ slot }) => slot.controlPlane);
    if (other) return controlPlaneTaken(other.entry.node, true);
    return controlPlaneDown(
      node.name,
      survey.controlPlane.filter(({ name }) => !out.some(({ entry }) => entry.node === name)),
    );
  },
});

/** No other node is in progress together with a control-plane node. */
export const controlPlaneLimit: Limit = ({ out }) => {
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
    effect: 'beforeLaterProbes',
    holds: ({ node, controlPlane }) =>
      queue() ?? (controlPlane && out.length > 0 ? afterWorkers(node.name) : undefined),
  };
};
