import { isCalendar, timestamp, type Blocker } from '../blocker.js';
import type { RepairMemory } from '../repair/memory.js';
import type { Unhealthy } from '../repair/unhealthy.js';
import type { AutoAddFailure } from './auto-add-failure.js';
import { isDrainFailure } from './back-off.js';
import type { RebootOutcome } from './entry-protocol.js';
import type { Blocked, Entry } from './entry.js';
import type { Pace } from './pace.js';
import type { Shortfall } from './shortfalls.js';
import { stopBlockers, type Stops } from './stops.js';

/** How long a rebooted entry took, in milliseconds. Forecasts learn from the last few. */
export interface Sample {
  draining: number;
  rebooting: number;
}

/** A reboot that used budgets. Pods with local volumes start to recover only once their node is back. */
export interface BudgetUse {
  node: string;
  budgets: string[];
  startedAt: number;
  endedAt: number;
}

/** The queue's state apart from its entries. */
export interface QueueMeta extends Stops, Pace {
  /** Differs between queues that share a name but no history, as after the loss of Temporal's database. */
  epoch: string;
  /** Goes up at every change. */
  rev: number;
  /** Goes up at every change that could alter who goes next. A decision from an earlier one is dropped. */
  selectionRev: number;
  nextIndex: number;
  /** Whether a worker has read the marks on the nodes for this queue yet. */
  surveyed: boolean;
  /** Nodes whose marks show that they were waiting in a queue that Temporal no longer knows. */
  lost: string[];
  /** Why nothing can start, apart from a pause or a halt. */
  blockers: Blocker[];
  blocked?: Blocked;
  /** How many canaries have passed, by `canaryKey`. */
  canaries: Record<string, number>;
  /** The requests of which a node has come back from its update. Each key begins with the request and a slash. */
  provenUpdates?: string[];
  /** The present roll-out, or the last: all that happened to reboots since the queue last had none. */
  rollout: { addedAt: number; startedAt?: number; finishedAt?: number; ended: Record<RebootOutcome, number> };
  samples: Sample[];
  /** The last few reboots that used budgets. */
  budgetUses?: BudgetUse[];
  /** Budgets that stayed closed all through the last reboot that used them. */
  slowBudgets?: string[];
  /** Budgets that alone made a node's probe or drain give up, until that node or another has got past them. */
  stuckBudgets?: { budget: string; node: string }[];
  /** The apps with no budget of their own that have yet to recover from the queue's evictions. */
  shortfalls?: Shortfall[];
  /** Set while `autoAdd.command` failed in its last round. */
  autoAddFailure?: AutoAddFailure;
  repairs?: RepairMemory;
  /** The members that a rule of `repair.auto` matches, by name, up to `MAX_UNHEALTHY`. */
  unhealthy?: Unhealthy[];
  /** How many more there are. */
  moreUnhealthy?: number;
}

export const isStuck = ({ stuckBudgets }: Pick<QueueMeta, 'stuckBudgets'>, key: string): boolean =>
  stuckBudgets?.some(({ budget }) => budget === key) ?? false;

export const canaryKey = (request: string, group: string): string => `${request}/${group}`;

/** Everything that holds the whole queue. */
export const queueBlockers = (meta: Stops & Pick<QueueMeta, 'blockers'>): Blocker[] => [
  ...stopBlockers(meta),
  ...meta.blockers,
];

/** Those of them that hold this entry. The queue's closed window outlasts an urgent request until the next decision. */
export function queueBlockersFor(
  { urgent, repair, wasDown }: Pick<Entry, 'urgent' | 'repair' | 'wasDown'>,
  meta: Stops & Pick<QueueMeta, 'blockers'>,
): Blocker[] {
  if (wasDown) return meta.blockers.filter(({ kind }) => kind === 'Cluster');
  const isForDownNode = repair?.cause === 'NotReady' || repair?.cause === 'Overdue';
  return queueBlockers(meta).filter((blocker) =>
    isForDownNode ? ['Paused', 'Cluster'].includes(blocker.kind) : !urgent || !isCalendar(blocker),
  );
}

/** What holds a queued entry alone, with the cause of a back-off first. */
export function ownBlockers({
  blockers,
  backOff,
  node,
}: Pick<Entry, 'blockers' | 'backOff' | 'node'>): Blocker[] {
  if (!backOff) return blockers;
  const wait: Blocker = {
    kind: 'BackOff',
    object: node,
    message: `the last ${isDrainFailure(backOff.cause) ? 'drain' : 'attempt'} failed; the next is due at ${timestamp(backOff.until)}`,
    remedy: `Run \`rebootq retry ${node}\` to try now.`,
  };
  return [...(blockers.length > 0 ? blockers : backOff.cause), wait];
}
