import { z } from 'zod';
import { unfreezable } from '../../values/unfreezable.js';
import { backOffDelay } from './back-off.js';
import { entryStatusSchema, type AttemptResult, type EntryStatus, type Progress } from './entry-protocol.js';
import { needsPerson, entryName, holdsSlot, isOverdue, mayStillEvict, runKey, type Entry } from './entry.js';
import { learnFromFailure, learnFromReboot } from './learning.js';
import { makeWayForPark, takeParkProgress } from './parking.js';
import type { QueueState } from './queue-state.js';
import { takeRepairEnding } from './repairing.js';
import { addsToCancel, cancel, cancelAsked } from './requests.js';
import { hasForgottenUpdate, takeUpdateProgress } from './updating.js';

/** The open entry that a message from the workflow `key` is about, unless that workflow has been superseded. */
function current(queue: QueueState, { index, key }: { index: number; key: string }): Entry | undefined {
  const entry = queue.entries.get(index);
  return entry && !entry.ending && runKey(entry, entry.generation) === key ? entry : undefined;
}

/** Takes in what an entry's workflow says. A status may come twice, late or out of order. */
export function takeEntryStatus(queue: QueueState, status: EntryStatus): void {
  const { at, cancelRequest, progress } = status;
  const entry = current(queue, status);
  if (!entry || at <= entry.sync.statusAt) return;
  entry.sync.statusAt = at;
  queue.touch(entry);
  if (cancelRequest && addsToCancel(cancelRequest, entry.cancel)) cancelAsked(queue, [entry], cancelRequest);
  if (!progress || entry.ending) return;

  if (holdsSlot(entry) && progress.attempt === entry.attempt) {
    if (progress.result) takeResult(queue, entry, progress, progress.result);
    else if (!hasForgotten(progress, entry.progress)) takeProgress(queue, entry, progress);
  } else if (progress.result && 'ending' in progress.result) {
    // Only a workflow that was reset ends in an old attempt. The node may be down under a newer one.
    queue.restart(entry);
  } else if (progress.attempt > entry.attempt) {
    // A queue that was rebuilt may be behind, and a workflow never makes an attempt with a number that it has used.
    entry.attempt = progress.attempt + Number(holdsSlot(entry));
    queue.tell(entry);
  }
}

/** A workflow that was reset does not know that its command has run since, or that its node is overdue or parked. */
function hasForgotten(progress: Progress, before: Progress | undefined): boolean {
  if (before?.phase === 'parked') return progress.phase !== 'parked';
  if ((progress.repairSteps ?? 0) < (before?.repairSteps ?? 0)) return true;
  if (before && hasForgottenUpdate(progress, before)) return true;
  if (before?.mayHaveRunSince === undefined) return false;
  if (progress.mayHaveRunSince === undefined) return (progress.notRunAt ?? 0) < before.mayHaveRunSince;
  return before.overdue !== undefined && progress.overdue === undefined && progress.retry <= before.retry;
}

function takeProgress(queue: QueueState, entry: Entry, progress: Progress): void {
  const [wasOverdue, wasEvicting] = [isOverdue(entry), mayStillEvict(entry)];
  const neededPerson = needsPerson(entry);
  const before = entry.progress;
  entry.progress = progress;
  queue.noteBlockers(entry);
  if (entry.action === 'park') takeParkProgress(queue, entry, before);
  if (mayStillEvict(entry) !== wasEvicting) queue.reselect();
  takeUpdateProgress(queue, entry, before);
  if (!wasOverdue && isOverdue(entry)) {
    const text = `${entry.node} is overdue: ${progress.overdue}`;
    queue.notify({ event: 'overdue', text, nodes: [entry.node] });
    queue.halt('overdue', text, [entry.node], entry.slot?.scope);
  }
  if (neededPerson || !needsPerson(entry)) return;
  const park = queue.open.get(entryName({ node: entry.node, action: 'park' }));
  if (park) makeWayForPark(queue, park);
}

function takeResult(queue: QueueState, entry: Entry, progress: Progress, result: AttemptResult): void {
  if (result.kind === 'done') learnFromReboot(queue, entry, progress, result);
  const scope = entry.slot?.scope;
  if ('ending' in result) {
    if (entry.action === 'repair') takeRepairEnding(queue, entry, result.ending);
    if (result.ending.outcome === 'unparked')
      queue.notify({ event: 'unparked', text: `${entry.node} is back in service`, nodes: [entry.node] });
    queue.end(entry, result.ending);
    // The workflow has ended by itself, so there is nobody to tell.
    entry.sync.sentRev = entry.sync.desiredRev;
    return queue.touch(entry);
  }
  if (result.kind === 'backOff') entry.failedAttempts++;
  queue.setSlot(entry, undefined);
  if (result.kind === 'backOff') {
    const { cause, evicted, delays } = result;
    const until = queue.now() + backOffDelay(entry.failedAttempts, delays, Math.random());
    entry.backOff = { until, cause, evicted };
    learnFromFailure(queue.meta, entry.node, cause);
    if (result.failedSurges) {
      const text = `${entry.node} backs off: ${cause.map(({ message, remedy }) => `${message}. ${remedy}`).join(' ')}`;
      queue.notify({ event: 'surgeFailed', text, nodes: [entry.node] });
    }
  } else if (result.halt) {
    queue.halt('notRebooted', result.why, [entry.node], scope);
  }
  // The cancel and the result crossed, so the entry gave its slot back without ending.
  if (entry.cancel) cancel(queue, entry, entry.cancel);
}

const about = z.object({ index: z.number(), key: z.string() });

/** A difference between the queue and an entry's workflow, found by looking at the workflow. */
export const findingSchema = unfreezable(
  z.discriminatedUnion('kind', [
    about.extend({ kind: z.literal('terminated'), reason: z.string().max(200) }),
    // A Reset of an older entry for the node took its workflow ID.
    about.extend({ kind: z.literal('displaced') }),
    about.extend({ kind: z.literal('unreported'), status: entryStatusSchema }),
    // It lacks the latest desired state, as after a Reset.
    about.extend({ kind: z.literal('behind') }),
  ]),
);
export type Finding = z.infer<typeof findingSchema>;

/** Every worker looks, so a finding may come twice or late. */
export function takeFinding(queue: QueueState, finding: Finding): void {
  const entry = current(queue, finding);
  if (!entry) return;
  switch (finding.kind) {
    case 'terminated':
      cancelAsked(queue, [entry], { reason: finding.reason, force: false });
      return queue.restart(entry);
    case 'displaced':
      return queue.restart(entry);
    case 'unreported':
      return takeEntryStatus(queue, finding.status);
    case 'behind':
      return queue.tell(entry);
  }
}
