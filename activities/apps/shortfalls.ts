import { claimEvictionsSignal } from '../../contract/messages.js';
import { queueWorkflowId } from '../../contract/names.js';
import { DefaultBudget } from '../../policy/apps/default-budget.js';
import type { ClusterView, Shortfalls } from '../../policy/drain/cluster-view.js';
import { everyPoolsSettings, withSlotPools, type NodeSettings } from '../../policy/pools.js';
import type { Claim, Shortfall } from '../../policy/queue/shortfalls.js';
import { monotonicAt } from '../clock.js';
import { clusterViewOf, type WorkerContext } from '../context.js';
import type { Job } from '../queue/job.js';

/** By the UID of an evicted pod: when this worker first found it gone. Kubernetes keeps no such time. */
const noticed = new WeakMap<WorkerContext['cache'], Map<string, number>>();

/** The cluster as this worker sees it now, with what the queue has recorded of its apps. */
export function viewWith(context: WorkerContext, recorded: readonly Shortfall[] = []): ClusterView {
  const view = clusterViewOf(context);
  const goneAt = noticed.get(context.cache) ?? new Map<string, number>();
  noticed.set(context.cache, goneAt);
  const { origin }: NodeSettings = view.settings;
  const waits = everyPoolsSettings(origin?.queue ?? view.settings).map(
    ({ drain }) => drain.defaultBudgetWait,
  );
  const keep = 2 * Math.max(...waits);
  for (const [uid, at] of goneAt) if (view.now - at > keep) goneAt.delete(uid);
  for (const { app, evictions } of recorded) {
    // A node has far fewer pods than a large app.
    for (const { uid, node } of evictions.filter((eviction) => !goneAt.has(eviction.uid)))
      if (!view.cluster.podsOn(node).some((pod) => pod.uid === uid && pod.app === app))
        goneAt.set(uid, view.now);
  }
  const shortfalls: Shortfalls = { byApp: new Map(recorded.map((each) => [each.app, each])), goneAt };
  return { ...view, shortfalls };
}

/** Asks the queue to record evictions, and returns all that it has recorded afterwards. */
export async function claim(
  { temporal, queue, reader }: WorkerContext,
  claims: Claim[],
  signal: AbortSignal,
): Promise<Shortfall[]> {
  const handle = temporal.workflow.getHandle(queueWorkflowId(queue));
  await temporal.withAbortSignal(signal, () => handle.signal(claimEvictionsSignal, claims));
  return (await reader.read()).meta.shortfalls ?? [];
}

/** Has the queue forget the apps that have recovered, so that a later scale-down is not taken for a shortfall. */
export const settleShortfalls: Job = ({ context, snapshot: { meta, open }, wakeBy }) => {
  const view = withSlotPools(viewWith(context, meta.shortfalls), open);
  const shortfallsOver: string[] = [];
  for (const { app, id } of meta.shortfalls ?? []) {
    // The app's next node may be in any pool, and each pool has its own wait.
    const lookAgain = everyPoolsSettings(view.settings).flatMap((settings) => {
      const { isSettled, wait } = new DefaultBudget(app, { ...view, settings });
      return isSettled ? [] : (wait?.endsAt ?? view.now + settings.drain.defaultBudgetWait);
    });
    if (lookAgain.length === 0) shortfallsOver.push(id);
    else wakeBy(monotonicAt(Math.min(...lookAgain)));
  }
  return shortfallsOver.length > 0 ? () => Promise.resolve({ shortfallsOver }) : undefined;
};
