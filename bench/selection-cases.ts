// The states of a large cluster and its queue in which selection and `plan` are timed.
import type { Node } from '../policy/cluster/node.js';
import { inOrder, newEntry, type Entry, type EntrySpec } from '../policy/queue/entry.js';
import type { QueueMeta } from '../policy/queue/queue-meta.js';
import { emptyQueue } from '../policy/queue/queue-state.js';
import type { SelectionInput } from '../policy/selection/selection-state.js';
import { parseSettings } from '../settings/load.js';
import { NOW, POOLS, QUEUE, ZONE, type ModelCluster, type Condition } from './selection-cluster.js';

export interface Case {
  name: string;
  condition?: Condition;
  maxConcurrent: number | string;
  /** It has pools and a limit on zones, and some of its nodes are to be parked or repaired. */
  maintenance?: boolean;
}

export const ROOMY: Case = { name: '10%', maxConcurrent: '10%' };

export const CASES: Case[] = [
  { name: '1 slot', maxConcurrent: 1 },
  { name: '4 slots', maxConcurrent: 4 },
  ROOMY,
  { name: '10%, nearly full', maxConcurrent: '10%', condition: { nearlyFull: true } },
  { name: '10%, pods tied to few nodes', maxConcurrent: '10%', condition: { tied: true } },
  { name: '4 slots, most budgets closed', maxConcurrent: 4, condition: { closed: 0.8 } },
  { name: '20 slots, pools, parks and repairs', maxConcurrent: 20, maintenance: true },
];

const MAINTENANCE = {
  pools: POOLS.map((name) => ({ name, selector: `pool=${name}`, maxConcurrent: 12 })),
  repair: {
    procedures: { hung: { steps: [{ command: ['true'] }] } },
    auto: [{ when: 'KernelDeadlock', for: '1m', procedure: 'hung' }],
  },
};

export type Input = SelectionInput & { meta: QueueMeta };

/** Queues every node for a reboot. With `maintenance`, one in 250 also gets a park, and as many a repair. */
export function inputFor({ maxConcurrent, maintenance }: Case, { cluster }: ModelCluster): Input {
  const settings = parseSettings({
    reboot: { command: ['true'] },
    drain: { surge: true },
    limits: {
      maxConcurrent,
      ...(maintenance && { maxParked: '1%', groups: [{ label: ZONE, maxConcurrent: 8 }] }),
    },
    ...(maintenance && MAINTENANCE),
  });
  const open: Entry[] = [];
  const add = ({ name, uid, bootID }: Node, spec: Pick<EntrySpec, 'action' | 'repair'>): void => {
    const asked = { request: spec.action, priority: 0, reason: '', requestedBy: '', addedAt: NOW };
    open.push(newEntry({ ...asked, ...spec, node: name, uid, bootID, index: open.length + 1 }));
  };
  for (const [position, node] of [...cluster.nodes.values()].entries()) {
    add(node, { action: 'reboot' });
    if (maintenance && position % 250 === 10) add(node, { action: 'park' });
    if (!maintenance || position % 250 !== 20) continue;
    cluster.nodes.set(node.name, { ...node, conditions: { KernelDeadlock: NOW - 600_000 } });
    add(node, { action: 'repair', repair: { procedure: 'hung', cause: 'KernelDeadlock', automatic: true } });
  }
  // A worker gets the queue as text, and V8 lays such objects out in another way.
  const received = JSON.parse(JSON.stringify(open.sort(inOrder))) as Entry[];
  const { meta } = emptyQueue('bench', NOW);
  const view = { queue: QUEUE, cluster, settings, now: NOW };
  return { ...view, meta, open: received, watched: [], holds: [], admit: () => [] };
}
