// How the workflows call each kind of activity.
import {
  ActivityFailure,
  ApplicationFailure,
  proxyActivities,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { FAILURES } from '../contract/names.js';

/** No error is a reason to give up on a cordoned node. The heartbeat is how a dead worker's work moves to another. */
const RETRY_FOREVER: ActivityOptions = {
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '5s',
  retry: { initialInterval: '200ms', maximumInterval: '3s' },
};

/**
 * For `decideNext` while the queue is idle. It is not retried, since a retry could go to a poll that a vanished
 * worker has left open, and would then take as long again.
 */
export const WHILE_IDLE = { heartbeatTimeout: '55s', retry: { maximumAttempts: 1 } } as const;

// All are idempotent. A fence on the node keeps a retry from running the update or the reboot command again.
export const {
  decideNext,
  syncEntries,
  notify,
  storeHistory,
  runUpdateHook,
  awaitRebootTurn,
  runRebootCommand,
  waitForBoot,
  releaseNode,
} = proxyActivities<Activities>({ ...RETRY_FOREVER, cancellationType: 'TRY_CANCEL' });

export const { readMarks, parkNode, keepParked, unparkNode, awaitRepairStep, runRepairStep, waitForRepair } =
  proxyActivities<Activities>({ ...RETRY_FOREVER, cancellationType: 'TRY_CANCEL' });

// Waiting for the cancellation means that no eviction is still on its way when the node is uncordoned.
export const { cordonNode, probeBudgets, drainNode, askForEvictions } = proxyActivities<Activities>({
  ...RETRY_FOREVER,
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
});

// A person waits for these answers, so an early error is better than a late answer.
export const { resolveNodes, plan } = proxyActivities<Activities>({
  scheduleToCloseTimeout: '12s',
  heartbeatTimeout: '5s',
  retry: { initialInterval: '200ms', maximumAttempts: 2 },
});

/** Fails with the activity's own words, and not with "Activity task failed". */
export async function unwrapped<T>(activity: Promise<T>): Promise<T> {
  try {
    return await activity;
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    const { cause } = error;
    if (cause instanceof ApplicationFailure && cause.type === FAILURES.input) throw cause;
    const why = cause instanceof ApplicationFailure ? cause.message : 'no worker answered in time';
    throw ApplicationFailure.nonRetryable(`Nothing was changed: ${why}`, FAILURES.refused);
  }
}
