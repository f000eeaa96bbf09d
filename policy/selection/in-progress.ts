import { isControlPlane } from '../membership.js';
import { slotPoolOf } from '../pools.js';
import { mayStillEvict, unknownSlot, type Entry } from '../queue/entry.js';
import type { InProgress, SelectionInput } from './selection-state.js';

/** Settings and labels may have changed since the slot was given. Either reading makes it control plane. */
export function inProgressOf(entry: Entry, { cluster, settings }: SelectionInput): InProgress {
  const node = cluster.nodes.get(entry.node);
  const slot = entry.slot ?? unknownSlot();
  const controlPlane = slot.controlPlane || (node !== undefined && isControlPlane(node, settings));
  return { entry, slot: { ...slot, controlPlane, pool: slotPoolOf(entry) }, draining: mayStillEvict(entry) };
}
