// A park or a repair of a node that is out of service already takes nothing more away, so few rules hold it.
import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { ownershipBlockers } from '../drain/node-blockers.js';
import { isControlPlane, isDown } from '../membership.js';
import { poolOf } from '../pools.js';
import { isOverdue, isQueued, isReboot, unknownSlot, type Entry, type Slot } from '../queue/entry.js';
import { stateFor } from '../queue/stops.js';
import { groupsOf } from './groups.js';
import type { NodeTurns } from './node-turns.js';
import type { InProgress, SelectionState } from './selection-state.js';
import { repairBlocker } from './repairs.js';
import { entryBlockers } from './entry-blockers.js';

/** How the entry's node is down, if that lets the entry do without one of `limits.maxConcurrent`. */
export function downState(entry: Entry, node: Node, turns: NodeTurns): Slot['down'] {
  if (isReboot(entry) || !isDown(node)) return undefined;
  const holder = turns.holderBeside(entry);
  if (!holder) return 'down';
  return entry.repair?.cause === 'Overdue' && isOverdue(holder) && !node.ready ? 'overdue' : undefined;
}

function downNodeBlockers(entry: Entry, node: Node, state: SelectionState): Blocker[] {
  const repair = repairBlocker(entry, node, state);
  return [...ownershipBlockers(node, state), ...(repair ? [repair] : [])];
}

/** A back-off from a drain says nothing of a node that has gone down since. One from the cordon itself still holds. */
const mustBackOff = ({ backOff }: Entry, { ready }: Node): boolean =>
  backOff !== undefined && (ready || backOff.cause.some(({ kind }) => kind === 'Cluster'));

/** Starts those that may start, and adds them to the state. The others get their blockers. */
export function startDownNodes(
  state: SelectionState & { parked: InProgress[]; downRepairs: InProgress[] },
  turns: NodeTurns,
  result: { starts: { index: number; slot: Slot }[]; blockers: Map<number, Blocker[]> },
): void {
  const { cluster, settings, meta, open, parked, downRepairs } = state;
  for (const entry of open) {
    const node = isQueued(entry) && !isReboot(entry) ? cluster.nodes.get(entry.node) : undefined;
    const down = node && downState(entry, node, turns);
    if (!down) continue;
    const slot = {
      ...unknownSlot(isControlPlane(node, settings)),
      groups: groupsOf(node, settings),
      pool: poolOf(node, settings)?.name,
      down,
    };
    const blockers = [...downNodeBlockers(entry, node, state), ...entryBlockers(entry, settings)];
    if (blockers.length > 0 || stateFor(meta, { ...entry, slot }) !== 'running' || mustBackOff(entry, node)) {
      result.blockers.set(entry.index, blockers);
      continue;
    }
    (entry.action === 'park' ? parked : downRepairs).push({ entry, slot, draining: false });
    result.starts.push({ index: entry.index, slot });
  }
}
