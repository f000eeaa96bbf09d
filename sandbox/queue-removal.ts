import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import { connectTemporal } from '../client/connection.js';

/** Ends a queue's schedules and workflows, so that they do not load a Temporal that others go on using. */
export async function removeQueue(address: string, queue: string, nodes: string[]): Promise<void> {
  const client = await connectTemporal({ connectionOptions: { address }, namespace: 'default' });
  await endAll(client, queue, nodes).finally(() => client.connection.close());
}

async function endAll(client: Client, queue: string, nodes: string[]): Promise<void> {
  const id = `rebootq:${queue}`;
  for await (const { scheduleId } of client.schedule.list()) {
    if (!scheduleId.startsWith(`${id}:`)) continue;
    // The list lags, and may show one that has gone.
    await client.schedule
      .getHandle(scheduleId)
      .delete()
      .catch(() => undefined);
  }
  // For the same reason the IDs that can be known are not left to the list.
  const ids = new Set([id, ...nodes.map((node) => `${id}:${node}`)]);
  const query = `TaskQueue = '${id}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of client.workflow.list({ query })) ids.add(workflowId);
  await pLimit(8).map(ids, async (workflowId) => {
    try {
      await client.workflow.getHandle(workflowId).terminate('Its sandbox fleet is gone.');
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  });
}
