import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { AutoAddFailure } from '../policy/queue/auto-add-failure.js';
import type {
  ActivityUpdate,
  Options,
  Cancel,
  DesiredState,
  EntryStatus,
} from '../policy/queue/entry-protocol.js';
import type { Finding } from '../policy/queue/entry-status.js';
import type { Entry, Status } from '../policy/queue/entry.js';
import type { Changes, Cursor } from '../policy/queue/queue-cache.js';
import type { HistoryRecord } from '../policy/queue/history.js';
import type { QueueMeta } from '../policy/queue/queue-meta.js';
import type { SavedQueue } from '../policy/queue/queue-state.js';
import type { RetryAction } from '../policy/queue/requests.js';
import type { Claim } from '../policy/queue/shortfalls.js';
import type { Stops } from '../policy/queue/stops.js';
import type { Warning } from '../policy/warnings.js';
import type { EntryRecord, PublicChanges } from './public-state.js';
import type {
  AddRequest,
  AskerRequest,
  CancelEntriesRequest,
  CancelRequest,
  ParkRequest,
  RepairRequest,
  RetryRequest,
} from './schemas.js';

export type { Warning };

export interface AddResult {
  added: { index: number; node: string }[];
  /** Nodes that had such an entry already. */
  existing: {
    index: number;
    node: string;
    status: Status;
    /** Whether the request changed the entry. */
    updated: boolean;
    /** The request's options that the entry does not have, since they were not applied. */
    notApplied: (keyof Options | 'procedure' | 'force')[];
  }[];
  /** The gravest first, and at most a few dozen. `moreWarnings` counts the rest. */
  warnings: Warning[];
  moreWarnings: number;
}

export interface RetryResult {
  node: string;
  action: RetryAction;
  status: Status;
}

/** What the queue says now of one entry. */
export interface EntryLookup extends Stops {
  /** The open entry of that name. */
  entry?: Entry;
}

// From clients to the queue. Its queries and updates fail with `FAILURES.replaced` in a run that was reset.

/** All or nothing. Fails with `FAILURES.input` or `FAILURES.refused`. */
export const addUpdate = defineUpdate<AddResult, [AddRequest]>('add');
// These and the signals for repairs and scopes have names of their own. A worker of the first release would drop a
// field that it does not know, and so take a park for a reboot.
export const parkUpdate = defineUpdate<AddResult, [ParkRequest]>('park');
export const repairUpdate = defineUpdate<AddResult, [RepairRequest]>('repair');
/** Fails with `FAILURES.input` for a node with no entry, `FAILURES.refused` for a reboot while paused. */
export const retryUpdate = defineUpdate<RetryResult[], [RetryRequest]>('retry');
/** Ends queued entries at once, started or not, and forbids the commands of the others. A parked node is unparked. */
export const cancelEntriesSignal = defineSignal<[CancelEntriesRequest]>('cancel');
export const pauseSignal = defineSignal<[AskerRequest?]>('pause');
export const resumeSignal = defineSignal<[AskerRequest?]>('resume');
export const pauseRepairsSignal = defineSignal<[AskerRequest?]>('pauseRepairs');
export const resumeRepairsSignal = defineSignal<[AskerRequest?]>('resumeRepairs');
export const resumeScopeSignal = defineSignal<[AskerRequest & { scope: string }]>('resumeScope');
/** Lifts only the halts that came from the loss of the queue's state. */
export const recoverSignal = defineSignal<[AskerRequest?]>('recover');
/**
 * Without `allActions` it gives only reboots, which is all that a client of the first release can read. With
 * `withoutEntries` it gives none, unless a worker of that release answers.
 */
export const changesQuery = defineQuery<
  PublicChanges,
  [Cursor?, { allActions?: true; withoutEntries?: true }?]
>('changes');
/** The records of the history that Temporal's listing may not have yet. */
export const recentHistoryQuery = defineQuery<HistoryRecord[]>('recentHistory');

// From clients to an entry.

export const cancelSignal = defineSignal<[CancelRequest?]>('cancel');
export const recordQuery = defineQuery<EntryRecord>('record');

// From workers and entries to the queue. The first release used other names, so its workers get no answer to these
// questions, and cannot reboot a node on a misread one.

export const entryStatusSignal = defineSignal<[EntryStatus]>('entryStatus');
export const auditFindingsSignal = defineSignal<[Finding[]]>('auditFindings');
/** Records evictions under default budgets in `QueueMeta.shortfalls`, before they are sent. */
export const claimEvictionsSignal = defineSignal<[Claim[]]>('claimEvictions');
/** Sets or clears `QueueMeta.autoAddFailure`. */
export const autoAddRoundSignal = defineSignal<[{ failure?: AutoAddFailure }]>('autoAddRound');
export const stateChangesQuery = defineQuery<Changes<QueueMeta, Entry>, [Cursor?]>('stateChanges');
export const lookUpQuery = defineQuery<EntryLookup, [entryName: string]>('lookUp');
/** The nodes that `autoAdd` must pass over for now. */
export const coolingQuery = defineQuery<string[]>('cooling');
/** The whole state, for a run that takes over. It is answered even by a run that was reset or has closed. */
export const savedStateQuery = defineQuery<SavedQueue>('savedState');

// From the queue and from workers to an entry.

export const desiredStateSignal = defineSignal<[DesiredState]>('desiredState');
export const activityUpdateSignal = defineSignal<[ActivityUpdate]>('activityUpdate');
/** Has a parked entry look at its node again. */
export const nodeChangedSignal = defineSignal('nodeChanged');

/** What the Temporal UI's Cancel button is taken to say. */
export const CANCEL_IN_TEMPORAL: Cancel = { reason: 'by Cancel in Temporal', force: false };
