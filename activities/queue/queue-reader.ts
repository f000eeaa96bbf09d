import type { WorkflowExecutionDescription } from '@temporalio/client';
import type { QueryDefinition } from '@temporalio/common';
import { lookUpQuery, stateChangesQuery, type EntryLookup } from '../../contract/messages.js';
import { ACTIONS, entryName, holdsSlot, type Entry } from '../../policy/queue/entry.js';
import { QueueCache } from '../../policy/queue/queue-cache.js';

export type Query = <Result, Args extends unknown[]>(
  query: QueryDefinition<Result, Args>,
  ...args: Args
) => Promise<Result>;

/** How a reader reaches the queue's workflow. */
export interface QueueLink {
  query: Query;
  describe: () => Promise<WorkflowExecutionDescription>;
}

/** Reads the running queue. A query sees every signal that Temporal accepted before it, and adds no history. */
export class QueueReader {
  private readonly cache = new QueueCache();
  readonly query: Query;
  /** A point in the queue's history that the cache is known to have reached. */
  private readUpTo: string | undefined;

  constructor(private readonly link: QueueLink) {
    this.query = link.query;
  }

  /** The queue as it is now. The cache is shared, and moves on when anyone reads again. */
  async read(): Promise<QueueCache> {
    this.cache.apply(await this.query(stateChangesQuery, this.cache.cursor));
    return this.cache;
  }

  /** As `read`, for those who poll. Temporal Cloud bills a query, so none is made if the history has not grown. */
  async readIfChanged(): Promise<QueueCache> {
    const { runId, historyLength, status, raw } = await this.link.describe();
    // A signal that comes during a workflow task is not in the history until that task ends.
    const isStill = status.name === 'RUNNING' && !raw.pendingWorkflowTask;
    const point = isStill ? `${runId} ${historyLength}` : undefined;
    if (point === undefined || point !== this.readUpTo) {
      await this.read();
      this.readUpTo = point;
    }
    return this.cache;
  }

  lookUp(name: string): Promise<EntryLookup> {
    return this.query(lookUpQuery, name);
  }
}

/** An entry that has a slot for the node now, whatever its action. */
export async function holderOf(
  reader: Pick<QueueReader, 'lookUp'>,
  node: string,
): Promise<Entry | undefined> {
  for (const action of ACTIONS) {
    const { entry } = await reader.lookUp(entryName({ node, action }));
    if (entry && holdsSlot(entry)) return entry;
  }
  return undefined;
}
