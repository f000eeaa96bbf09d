import type { Blocker } from '../blocker.js';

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

export const lastEntryCloses = (node: string): Blocker => ({
  kind: 'Hook',
  object: 'hooks.afterDequeue',
  message: `the last entry for ${node} has not finished yet`,
});
