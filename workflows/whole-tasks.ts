import type { WorkflowInterceptors } from '@temporalio/workflow';
import { RAN_AHEAD } from '../contract/failures.js';

/** The events that a workflow was last given. */
interface Batch {
  historyLength: number | null | undefined;
  time: string;
  replayed: boolean;
  /** Each task has a time of its own, so events that come with the time of the last one belong to none. */
  outsideTask: boolean;
  madeCommands: boolean;
}

/**
 * A completed task's commands follow it in the history. One that made none looks the same to a query whether it was
 * completed or not, and is far too common to be doubted.
 */
const isAhead = (batch: Batch, historyLength: Batch['historyLength']): boolean =>
  batch.replayed && batch.historyLength === historyLength && (batch.outsideTask || batch.madeCommands);

/**
 * To answer a query, the SDK may give a workflow events whose task has not started yet, or has started and will be lost,
 * and keep the commands that it makes. The next task or query then brings the rest of the events apart. A replay gets them
 * all at once, makes other commands, and fails with TMPRL1100. So that task or query is failed before anything is written,
 * and the SDK runs the workflow again from its history.
 */
export function interceptors(): WorkflowInterceptors {
  let last: Batch | undefined;
  let isQuery = false;
  let ranAhead = false;
  return {
    internals: [
      {
        activate(input, next) {
          const { jobs, historyLength, timestamp, isReplaying } = input.activation;
          isQuery = jobs?.some((job) => job.queryWorkflow) ?? false;
          // Only a query confirms it. So a history that merely looks the same cannot fail its task again and again.
          if (isQuery && last) ranAhead ||= isAhead(last, historyLength);
          if (isQuery) return next(input);
          if (ranAhead) throw new Error(RAN_AHEAD);
          if (historyLength !== last?.historyLength) {
            const time = `${String(timestamp?.seconds)}.${timestamp?.nanos}`;
            const outsideTask = time === last?.time;
            last = { historyLength, time, replayed: Boolean(isReplaying), outsideTask, madeCommands: false };
          }
          next(input);
        },
        concludeActivation(output, next) {
          if (last && !isQuery) last.madeCommands ||= output.commands.length > 0;
          return next(output);
        },
      },
    ],
  };
}
