// Cancellation reaches an activity only in the answer to a heartbeat, and Temporal Cloud bills each heartbeat.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { unlessNotFound } from '../contract/failures.js';
import { monotonic } from './clock.js';

const PROMPT = 400;
/** For activities that nobody needs to stop within the second. */
export const CALM = 1500;
/** An activity that has run for this long beats no more often than a calm one. */
const CALM_AFTER = 30_000;
/** This leaves ten seconds of the timeout in `WHILE_IDLE` for a worker that is busy. */
const RARE = 45_000;
/** `PENDING_ACTIVITY_STATE_STARTED` in Temporal's API. */
const STARTED = 2;

/** Runs the body of an activity, beating meanwhile. The signal aborts on cancellation and at shutdown. */
export async function withHeartbeat<T>(
  body: (signal: AbortSignal) => Promise<T>,
  every = PROMPT,
): Promise<T> {
  const context = Context.current();
  // An activity may run many commands and waits at once, and each listens to this signal.
  setMaxListeners(0, context.cancellationSignal);
  const calmAt = monotonic() + CALM_AFTER;
  let timer = setTimeout(function beat() {
    context.heartbeat();
    timer = setTimeout(beat, monotonic() < calmAt ? every : Math.max(every, CALM));
  }, every);
  try {
    return await body(context.cancellationSignal);
  } catch (error) {
    throw context.cancellationSignal.aborted ? context.cancellationSignal.reason : error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * The same for an activity with a long heartbeat timeout. It still stops as soon as a calm one, since it describes its
 * workflow, which is not billed, and beats at once if that no longer waits for it.
 */
export async function withRareHeartbeat<T>(
  temporal: Client,
  body: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const context = Context.current();
  const ended = new AbortController();
  const watch = async (): Promise<never> => {
    for (;;) {
      await sleep(CALM, undefined, { signal: ended.signal });
      if (!(await isAwaited(temporal, context).catch(() => true))) context.heartbeat();
    }
  };
  // It ends only by its signal.
  watch().catch(() => {});
  return await withHeartbeat(body, RARE).finally(() => ended.abort());
}

async function isAwaited(temporal: Client, { info }: Context): Promise<boolean> {
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  const handle = temporal.workflow.getHandle(workflowId, runId);
  const run = await unlessNotFound(temporal.withDeadline(Date.now() + 5000, () => handle.describe()));
  const own = run?.raw.pendingActivities?.find(({ activityId }) => activityId === info.activityId);
  return run?.status.name === 'RUNNING' && own?.attempt === info.attempt && Number(own.state) === STARTED;
}
