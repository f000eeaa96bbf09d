import type { Decision } from '../../policy/queue/decision.js';
import { settleStraySurges } from '../apps/settle-surge.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import type { Guards } from '../guards/index.js';
import { Pacer } from '../pacer.js';
import { autoRepair } from './auto-repair.js';
import { CanarySoaks } from './canary-soaks.js';
import { DecisionLoop, type LoopParts } from './decision-loop.js';
import { ExplainClock } from './explain-clock.js';
import type { QueueSnapshot } from './job.js';
import { adoptStrays } from './marks-without-entry.js';
import { readClaims } from './read-claims.js';
import { settleEntries } from './settle-entries.js';
import { TaintReconciler } from './taint-reconciler.js';

type Decide = (signal: AbortSignal, idleAfter: number) => Promise<Decision>;

/**
 * Makes the activity that waits, on watches alone, until the queue has something to record, or until its
 * `selectionRev` has stood for `idleAfter`.
 */
export function decider(context: WorkerContext, guards: Guards): Decide {
  const jobs = [
    readClaims(),
    adoptStrays,
    settleStraySurges(),
    settleEntries(new CanarySoaks(context.settings.canary?.soak ?? 0)),
    autoRepair(),
  ];
  const parts: Omit<LoopParts, 'pacer'> = {
    guards,
    jobs,
    taints: new TaintReconciler(context),
    explainClock: new ExplainClock(),
    shortages: new Map(),
  };
  let pacing = { selectionRev: -1, since: 0, pacer: new Pacer() };
  let latest: AbortController | undefined;

  return async (cancelled, idleAfter) => {
    // The queue has given up on the call before this one, and Temporal takes a while to say so.
    latest?.abort();
    const own = (latest = new AbortController());
    const end = (): void => own.abort();
    cancelled.addEventListener('abort', end);
    let idle: Decision | undefined;
    try {
      const snapshot = await readSnapshot(context);
      const { selectionRev } = snapshot.meta;
      if (pacing.selectionRev !== selectionRev)
        pacing = { selectionRev, since: monotonic(), pacer: new Pacer() };
      const becomeIdle = (): void => {
        idle = { selectionRev, idle: true };
        end();
      };
      const left = Math.max(0, pacing.since + idleAfter - monotonic());
      using _timer = left < Infinity ? setTimeout(becomeIdle, left) : undefined;
      parts.explainClock.queueChanged(monotonic());
      const loop = new DecisionLoop(context, snapshot, own.signal, { ...parts, pacer: pacing.pacer });
      return { selectionRev, ...(await loop.run()) };
    } catch (error) {
      if (cancelled.aborted || !own.signal.aborted) throw error;
      return idle ?? { selectionRev: -1 };
    } finally {
      end();
    }
  };
}

/** The queue as it is now. It stays as it is when the cache moves on. */
export async function readSnapshot({ reader }: WorkerContext): Promise<QueueSnapshot> {
  const { meta, open, entries } = await reader.read();
  return { meta, open, watched: [...entries.values()].filter(({ watch }) => watch) };
}
