import type { Settings } from '../../settings/schema.js';
import type { Blocker } from '../blocker.js';
import { unknownPoolBlocker } from '../pools.js';
import type { Entry } from '../queue/entry.js';

export const goesAloneFirst = (node: string): Blocker => ({
  kind: 'Turn',
  object: node,
  message: `${node} is short of room, and waits to go alone first`,
});

export const goesAheadAlone = (node: string): Blocker => ({
  kind: 'ControlPlane',
  object: node,
  message: `control-plane node ${node} is ahead in the queue, and waits to go alone`,
});

const lastEntryCloses = (node: string): Blocker => ({
  kind: 'Hook',
  object: 'hooks.afterDequeue',
  message: `the last entry for ${node} has not finished yet`,
});

/** What holds an entry whatever the state of its node. */
export function entryBlockers(entry: Entry, settings: Settings): Blocker[] {
  const unknownPool = unknownPoolBlocker(entry, settings);
  const blockers = unknownPool ? [unknownPool] : [];
  return entry.workflow === 'idInUse' ? [...blockers, lastEntryCloses(entry.node)] : blockers;
}
