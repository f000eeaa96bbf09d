import { IDLE_AFTER } from '../policy/queue/decision.js';
import { findAndAdd } from './auto-add.js';
import type { WorkerContext } from './context.js';
import { entryActivities } from './entry/index.js';
import { toolsOf } from './entry/tools.js';
import { inKnownPools } from './entry/unknown-pool.js';
import { Guards } from './guards/index.js';
import { CALM, withHeartbeat, withRareHeartbeat } from './heartbeat.js';
import { decider } from './queue/decide.js';
import { notify } from './queue/notify.js';
import { storeHistory } from './queue/store-history.js';
import { syncEntries } from './queue/sync-entries.js';
import { plan, resolveNodes } from './requests.js';

/**
 * What the queue's workflows may ask of a worker. Temporal stores these names. An activity whose meaning changes
 * gets a new one, so that a worker of another release fails it and does not misread it.
 */
function activitiesOf(context: WorkerContext) {
  const guards = new Guards(context);
  const decide = decider(context, guards);
  const ofQueue =
    <Request, Result>(
      run: (context: WorkerContext, request: Request, signal: AbortSignal) => Promise<Result>,
    ) =>
    (request: Request) =>
      withHeartbeat((signal) => run(context, request, signal), CALM);
  return {
    resolveNodes: ofQueue(resolveNodes),
    decideNext: (idle: boolean) =>
      idle
        ? withRareHeartbeat(context.temporal, (signal) => decide(signal, Infinity))
        : withHeartbeat((signal) => decide(signal, IDLE_AFTER), CALM),
    syncEntries: ofQueue(syncEntries),
    notify: ofQueue(notify),
    storeHistory: ofQueue(storeHistory),
    plan: ofQueue(plan),
    findAndAdd: ofQueue(findAndAdd),
    ...inKnownPools(context, entryActivities(toolsOf(context, guards))),
  };
}

export type Activities = ReturnType<typeof activitiesOf>;
export const createActivities = (context: WorkerContext): Activities => activitiesOf(context);
