// What clients see of a queue: the answer to the query `changes`, and the memos. Released clients read these fields
// by name, and drop an entry whose status they do not know. So fields may be added here, and none may change.
import type { Blocker } from '../policy/blocker.js';
import type { BackOff, Cancel, Ending, Pause } from '../policy/queue/entry-protocol.js';
import {
  isOverdue,
  specOf,
  statusOf,
  statusSince,
  type Entry,
  type EntrySpec,
  type Status,
} from '../policy/queue/entry.js';
import type { Changes } from '../policy/queue/queue-cache.js';
import { ownBlockers, queueBlockersFor, type QueueMeta } from '../policy/queue/queue-meta.js';
import { summarizeHalts } from '../policy/queue/stops.js';
import type { EntryState, Timeline } from '../policy/queue/timeline.js';
import { pick } from '../values/pick.js';

const QUEUE_FIELDS = [
  'epoch',
  'rev',
  'paused',
  'repairsPaused',
  'halts',
  'surveyed',
  'lost',
  'blockers',
  'rollout',
] as const;

export interface PublicQueue extends Pick<
  QueueMeta,
  (typeof QUEUE_FIELDS)[number] | 'autoAddFailure' | 'unhealthy' | 'moreUnhealthy'
> {
  /** All halts in one text, if they stop the whole queue. The first release's `recover` looks for the words "rebootq recover" in it. */
  halted?: Pause;
}

/** What the queue's answer and an entry's memo both say of the entry. */
export interface EntrySummary {
  status: Status;
  since: number;
  blockers: Blocker[];
  drainAttempts: number;
  backOff?: BackOff;
  cancel?: Cancel;
  overdue: boolean;
  ending?: Ending;
}

export interface PublicEntry extends EntrySpec, EntrySummary {
  /** The generation of its workflow, and whether that exists. */
  life: number;
  started: boolean;
}

/** An entry's own account of itself. It is kept in its workflow's memo, and so can be read with no worker. */
export interface EntryRecord extends EntrySummary, Timeline {
  key: string;
  index: number;
  ticket: EntrySpec;
}

/** `now` is the answering worker's clock. */
export type PublicChanges = Changes<PublicQueue, PublicEntry> & { now: number };

export const publicQueue = (meta: QueueMeta): PublicQueue => ({
  ...pick(meta, QUEUE_FIELDS),
  autoAddFailure: meta.autoAddFailure,
  unhealthy: meta.unhealthy,
  moreUnhealthy: meta.moreUnhealthy,
  halted: summarizeHalts(meta),
});

export function publicEntry(entry: Entry): PublicEntry {
  // A query may answer with thousands, and a spread takes several times as long.
  return Object.assign(specOf(entry), pick(entry, ['backOff', 'cancel', 'ending']), {
    status: statusOf(entry),
    since: statusSince(entry),
    blockers: (entry.progress ?? entry).blockers,
    drainAttempts: entry.failedAttempts,
    overdue: isOverdue(entry),
    life: entry.generation,
    started: entry.workflow === 'started',
  });
}

export function publicRecord({ spec, desired, status, timeline }: EntryState): EntryRecord {
  const result = status.progress?.result;
  return {
    ...timeline,
    key: desired.key,
    index: spec.index,
    ticket: spec,
    drainAttempts: desired.failedAttempts,
    backOff: desired.backOff,
    cancel: desired.cancel ?? status.cancelRequest,
    overdue: !result && status.progress?.overdue !== undefined,
    ending: result && 'ending' in result ? result.ending : desired.ending,
  };
}

export const isInProgress = ({ status }: { status: Status }): boolean =>
  status === 'draining' || status === 'rebooting' || status === 'repairing';

/** Everything that an entry waits for. A queued entry always waits for something. */
export function blockersOf(
  entry: PublicEntry,
  queue: Pick<PublicQueue, 'paused' | 'halts' | 'blockers'>,
): Blocker[] {
  if (entry.status !== 'queued') return entry.blockers;
  const all = [...ownBlockers(entry), ...queueBlockersFor(entry, queue)];
  return all.length > 0 ? all : [{ kind: 'Turn', object: 'queue', message: 'its turn has not come' }];
}
