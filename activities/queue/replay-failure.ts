import type { Client, WorkflowExecutionDescription } from '@temporalio/client';

/** Temporal's code for a history that the workflow's code does not reproduce. */
const NONDETERMINISM = 'TMPRL1100';

const isNondeterminism = (error: unknown): boolean =>
  error instanceof Error && (error.message.includes(NONDETERMINISM) || isNondeterminism(error.cause));

/**
 * Whether a running workflow's history cannot be replayed, as after an incompatible upgrade. It would stay so for
 * ever. That shows first as tasks that fail again and again, and only then is a query spent on finding out.
 */
export async function cannotReplay(
  temporal: Client,
  { workflowId, runId, raw }: WorkflowExecutionDescription,
  query: { name: string },
): Promise<boolean> {
  const tasks = [raw.pendingWorkflowTask, ...(raw.pendingActivities ?? [])];
  if (!tasks.some((task) => (task?.attempt ?? 0) > 1)) return false;
  const handle = temporal.workflow.getHandle(workflowId, runId);
  return temporal
    .withDeadline(Date.now() + 5000, () => handle.query(query.name))
    .then(
      () => false,
      // With a task that keeps failing, Temporal refuses the query without asking a worker.
      async (error: unknown) => isNondeterminism(error) || (await lastTaskFailure()).includes(NONDETERMINISM),
    );

  async function lastTaskFailure(): Promise<string> {
    const { history } = await temporal.workflowService.getWorkflowExecutionHistoryReverse({
      namespace: temporal.options.namespace,
      execution: { workflowId, runId },
      maximumPageSize: 200,
    });
    const ended = history?.events?.find(
      (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskCompletedEventAttributes,
    );
    return ended?.workflowTaskFailedEventAttributes?.failure?.message ?? '';
  }
}
