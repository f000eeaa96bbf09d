import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { QueryDefinition } from '@temporalio/common';
import { handoverQuery } from '../../upgrade/first-release/workflows/contract/messages.js';
import type { WorkerContext } from '../../activities/context.js';
import { signalsIn, type Events } from '../../activities/queue/entry-workflows.js';
import { decodePayload } from '../../contract/compression.js';
import { againIfAhead } from '../../contract/failures.js';
import { savedStateQuery } from '../../contract/messages.js';
import { savedInput, type QueueInput } from '../../contract/stored-state.js';
import { QueueState } from '../../policy/queue/queue-state.js';
import { migrateQueue } from '../../upgrade/migrate.js';
import { isFirstRelease, type FirstReleaseInput } from '../../upgrade/version.js';

type Run = Pick<WorkflowExecutionInfo, 'workflowId' | 'runId'>;

/** A run that was reset may have sent desired states with revisions that the run before it never reached. */
export const REVISION_GAP = 1_000_000;
const VISIBILITY_LAG = 1000;

/** Whether the run was reset, or continues one that was. It reads one event, and needs no worker. */
export async function wasReset({ temporal }: WorkerContext, { workflowId, runId }: Run): Promise<boolean> {
  const { history } = await temporal.workflowService.getWorkflowExecutionHistory({
    namespace: temporal.options.namespace,
    execution: { workflowId, runId },
    maximumPageSize: 1,
  });
  const started = history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  if (started?.originalExecutionRunId && started.originalExecutionRunId !== runId) return true;
  return (await decodePayload<QueueInput>(started?.input?.payloads))?.reset ?? false;
}

/** The input for a run that takes over from a closed one. After a reset, the run that the reset ended is the source. */
export async function inherit(context: WorkerContext, closed: Run): Promise<QueueInput> {
  const { temporal, queue } = context;
  const reset = await wasReset(context, closed);
  const source = reset ? await lastSoundRun(context, closed) : closed;
  const handle = temporal.workflow.getHandle(source.workflowId, source.runId);
  const events = (await handle.fetchHistory()).events ?? [];
  const handledUpTo = events.findLast((event) => event.workflowTaskCompletedEventAttributes)
    ?.workflowTaskCompletedEventAttributes?.startedEventId;

  const unhandled = await signalsIn(events.slice(Number(handledUpTo ?? 0)));
  if (reset) unhandled.push(...(await signalsIn(await eventsSinceReset(context, closed))));
  const given = (await decodePayload<QueueInput | FirstReleaseInput>(
    events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads,
  )) ?? { queue };
  // A run that never ran cannot be asked. What it was given is all that it had.
  if (!handledUpTo) unhandled.unshift(...(given.unhandled ?? []));
  const ask = <T>(query: QueryDefinition<T>): Promise<T> =>
    temporal.withDeadline(Date.now() + 20_000, () => againIfAhead(() => handle.query(query)));
  const saved = isFirstRelease(given)
    ? migrateQueue(handledUpTo ? await ask(handoverQuery) : given.saved, unhandled)
    : handledUpTo
      ? await ask(savedStateQuery)
      : given.saved.state;
  const state = new QueueState(saved, Date.now);
  state.meta.rev += REVISION_GAP;
  state.stopChanged();
  return { ...savedInput(queue, state.save()), unhandled };
}

async function lastSoundRun(context: WorkerContext, { workflowId }: Run): Promise<Run> {
  const { temporal } = context;
  await sleep(VISIBILITY_LAG);
  const runs: WorkflowExecutionInfo[] = [];
  for await (const run of temporal.workflow.list({ query: `WorkflowId = '${workflowId}'`, pageSize: 50 })) {
    if (runs.push(run) === 50) break;
  }
  for (const run of runs.sort((a, b) => b.startTime.getTime() - a.startTime.getTime())) {
    if (await wasReset(context, run)) continue;
    const { status } = await temporal.workflow.getHandle(workflowId, run.runId).describe();
    if (status.name !== 'CONTINUED_AS_NEW') return run;
    break;
  }
  throw new Error('the run from before the reset cannot be found');
}

/** A reset copies old signals in before it schedules its first task. Those after that are new. */
async function eventsSinceReset({ temporal }: WorkerContext, { workflowId, runId }: Run): Promise<Events> {
  const events = (await temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
  const reset = events.findLastIndex((event) => event.workflowTaskFailedEventAttributes?.newRunId);
  const resumed = events.findIndex((event, i) => i > reset && event.workflowTaskScheduledEventAttributes);
  return events.slice(resumed);
}
