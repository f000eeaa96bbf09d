import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { againIfAhead, unlessNotFound } from '../../contract/failures.js';
import { auditFindingsSignal, recordQuery } from '../../contract/messages.js';
import { entriesQuery, queueWorkflowId } from '../../contract/names.js';
import type { EntryRecord } from '../../contract/public-state.js';
import { timestamp } from '../../policy/blocker.js';
import type { Finding } from '../../policy/queue/entry-status.js';
import { holdsSlot, runKey, type Entry } from '../../policy/queue/entry.js';
import type { QueueCache } from '../../policy/queue/queue-cache.js';
import { messageOf } from '../../values/errors.js';
import type { WorkerContext } from '../context.js';
import { entryHandle, readEntryMemo, TERMINATED_BY_WORKER } from './entry-workflows.js';

const EVERY = 3000;
/** Allows for a listing that lags, and for a worker's clock that is ahead of Temporal's. */
const LOOK_BACK = 10 * 60_000;

/** Waits until some entries' workflows are not what the queue takes them for, and tells the queue. */
export async function auditEntries(context: WorkerContext): Promise<void> {
  const { temporal, queue } = context;
  const findings = await audit(context);
  const handle = temporal.workflow.getHandle(queueWorkflowId(queue));
  await temporal.withDeadline(Date.now() + 10_000, () => handle.signal(auditFindingsSignal, findings));
}

/**
 * Temporal tells nobody of a Terminate or a Reset, so this asks it. While the queue is still, it makes no call that
 * Temporal Cloud bills. It adds nothing to any history and makes no request to Kubernetes.
 */
async function audit(context: WorkerContext): Promise<Finding[]> {
  const seenClosed = new Set<string>();
  let doubted: Finding[] = [];
  for (let quietAt = -1; ;) {
    await sleep(EVERY, undefined, { signal: context.stopping });
    const queueCache = await context.reader.readIfChanged();
    const { rev, surveyed } = queueCache.meta;
    if (!surveyed) continue;
    const running = queueCache.open.filter(({ workflow }) => workflow === 'started');
    const closed = await failedEntries(context, running, seenClosed);
    const suspects = running.filter(
      (entry) =>
        holdsSlot(entry) ||
        closed.has(runKey(entry, entry.generation)) ||
        doubted.some(({ index }) => index === entry.index),
    );
    const findings = (await pLimit(4).map(suspects, (entry) => examine(context, entry))).filter(
      (found) => found !== undefined,
    );

    // A message that is merely on its way has arrived by the next round.
    const sure = findings.filter(
      ({ key, kind }) =>
        kind === 'terminated' ||
        kind === 'displaced' ||
        doubted.some((before) => before.key === key && before.kind === kind),
    );
    if (sure.length > 0) return sure;
    doubted = findings;
    if (quietAt === rev) await endStrays(context, queueCache, running.length).catch(logged(context));
    quietAt = rev;
  }
}

async function examine(context: WorkerContext, entry: Entry): Promise<Finding | undefined> {
  const about = { index: entry.index, key: runKey(entry, entry.generation) };
  const workflow = await unlessNotFound(entryHandle(context, entry).describe());
  const { record, desired, status } = (workflow && readEntryMemo(workflow)) ?? {};
  if (!workflow) return { ...about, kind: 'terminated', reason: 'its workflow was deleted in Temporal' };
  if (record?.key !== about.key || !desired || !status) return { ...about, kind: 'displaced' };
  const run = workflow.status.name;
  if (status.at > entry.sync.statusAt && (record.ending || run === 'RUNNING'))
    return { ...about, kind: 'unreported', status };
  if (run === 'RUNNING' || run === 'CONTINUED_AS_NEW')
    return desired.rev < entry.sync.sentRev ? { ...about, kind: 'behind' } : undefined;
  if (run === 'COMPLETED') return { ...about, kind: 'displaced' };
  const reason = `its workflow ${run === 'TERMINATED' ? 'was terminated' : 'failed'} in Temporal`;
  return { ...about, kind: 'terminated', reason };
}

/** The keys of entry workflows that were newly found to have closed badly. Thousands are too many to ask one by one. */
async function failedEntries(
  context: WorkerContext,
  running: readonly Entry[],
  seen: Set<string>,
): Promise<Set<string | undefined>> {
  const keys = new Set<string | undefined>();
  const oldest = running.reduce(
    (time, entry) => (holdsSlot(entry) ? time : Math.min(time, entry.addedAt)),
    Infinity,
  );
  if (oldest === Infinity) return keys;
  // An upgrade terminates one workflow for each entry, and those are not to be listed again at every round.
  const since = seen.size === 0 ? oldest : Math.max(oldest, Date.now() - LOOK_BACK);
  const query = `${entriesQuery(context.queue)} AND ExecutionStatus IN ('Terminated', 'Failed') AND CloseTime >= '${timestamp(since)}'`;
  try {
    for await (const run of context.temporal.workflow.list({ query })) {
      if (!seen.has(run.runId)) keys.add(readEntryMemo(run)?.record.key);
      seen.add(run.runId);
    }
  } catch (error) {
    logged(context)(error);
  }
  return keys;
}

/** Ends the workflows that a Reset made of entries that are over. They can do nothing, but would wait for ever. */
async function endStrays(
  { temporal, queue, reader, log }: WorkerContext,
  queueCache: QueueCache,
  expected: number,
): Promise<void> {
  const query = `${entriesQuery(queue)} AND ExecutionStatus = 'Running'`;
  if ((await temporal.workflow.count(query)).count <= expected) return;
  for await (const workflow of temporal.workflow.list({ query })) {
    const { record, desired } = readEntryMemo(workflow) ?? {};
    const isWanted = (): boolean => {
      const entry = queueCache.entries.get(record?.index ?? 0);
      if (!entry || entry.request !== record?.ticket.request) return false;
      // An earlier generation is left for the next one, which reads its history when it takes over.
      if (entry.workflow !== 'started') return true;
      return (
        runKey(entry, entry.generation) === record.key &&
        (!entry.ending || entry.sync.sentRev < entry.sync.desiredRev)
      );
    };
    if (!record || isWanted()) continue;
    await reader.read();
    const handle = temporal.workflow.getHandle(workflow.workflowId, workflow.runId);
    const ask = (): Promise<EntryRecord> => againIfAhead(() => handle.query(recordQuery));
    // One that knows of its ending is running `hooks.afterDequeue`, and closes by itself.
    if (isWanted() || (desired && (await temporal.withDeadline(Date.now() + 5000, ask)).ending)) continue;
    await unlessNotFound(handle.terminate(TERMINATED_BY_WORKER.stray));
    log.warn({ node: record.ticket.node }, 'ended a workflow that belonged to no entry');
  }
}

const logged =
  ({ log }: WorkerContext) =>
  (error: unknown): void =>
    log.warn(`could not list the entries' workflows: ${messageOf(error)}`);
