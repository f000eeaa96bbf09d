import type { WorkflowInterceptors } from '@temporalio/workflow';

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
 * and keep the commands that it makes. The next task then brings the rest of its events apart. A replay gets them all at
 * once, makes other commands, and fails with TMPRL1100. So such a task is failed before it can write anything, and
 * Temporal runs it again from the history.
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
          if (ranAhead && !isReplaying)
            throw new Error(
              'A query ran this workflow ahead of its task. The task is run again, and nothing is lost.',
            );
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
