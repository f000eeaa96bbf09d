import { timestamp } from '../../policy/blocker.js';
import { viewOfQueue, type StatusView } from '../views/status.js';
import { readPollers } from '../workers.js';
import type { Context } from './context.js';

/** An idle worker renews its poll once a minute. */
const LATELY = 75_000;

/** Whether the queue runs and why not, with its progress and its workers. */
export async function status({ link, reader }: Context): Promise<StatusView> {
  const view = viewOfQueue(link.queue, await reader.read());
  const pollers = await readPollers(link);
  // Measured from the latest poll, and so by Temporal's clock alone: a worker has just answered.
  const latest = pollers[0]?.lastSeen ?? 0;
  const workers = pollers
    .filter(({ lastSeen }) => latest - lastSeen < LATELY)
    .map(({ identity, lastSeen }) => ({ identity, lastSeenAt: timestamp(lastSeen) }));
  return { ...view, workers };
}
