import { resolveAmount } from '../../values/amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import type { Entry } from '../queue/entry.js';
import { repairObjection } from '../repair/objection.js';
import type { Limit, SelectionState } from './selection-state.js';

/** Why a repair may not start, be its node down or in service. */
export function repairBlocker(entry: Entry, node: Node, state: SelectionState): Blocker | undefined {
  if (entry.action !== 'repair') return undefined;
  const objection = repairObjection(entry, node, state);
  const most = resolveAmount(state.settings.repair.maxConcurrent, state.members.length, 1);
  const others = [...state.out, ...state.downRepairs].flatMap(({ entry }) =>
    entry.action === 'repair' ? entry.node : [],
  );
  if (objection || others.length < most) return objection;
  const message = `repair.maxConcurrent is ${most}, and ${listSome(others)} ${others.length === 1 ? 'is' : 'are'} under repair`;
  const remedy = `If that repair only waits, as for a brake, \`rebootq cancel ${others[0]} --action repair\` gives it up.`;
  return { kind: 'Slot', object: 'repair.maxConcurrent', message, remedy };
}

export const repairLimit: Limit = (state) => ({
  holds: ({ entry, node }) => repairBlocker(entry, node, state),
});
