import { setTimeout as sleep } from 'node:timers/promises';
import { monotonic } from '../activities/clock.js';
import type { WorkerContext } from '../activities/context.js';
import { watchParked } from '../activities/entry/watch-parked.js';
import { auditEntries } from '../activities/queue/audit.js';
import { messageOf } from '../values/errors.js';

const RETRY = 1000;
/** Fewer failures in a row than this are the queue's workflow being replaced, or a moment without Temporal. */
const WORTH_A_WARNING = 5;
/** An audit goes on until it finds something, so one that fails after this long had been going well. */
const WAS_WELL = 60_000;

/**
 * Until the worker stops, looks after entries that only wait. Every worker does this by itself and not in an activity,
 * which would have to heartbeat for as long as the queue exists.
 */
export function watchEntries(context: WorkerContext): void {
  void repeat(context, "check on the entries' workflows", () => auditEntries(context));
  void repeat(context, 'watch the parked nodes', watchParked(context));
}

async function repeat(
  { stopping, log }: WorkerContext,
  what: string,
  round: () => Promise<void>,
): Promise<void> {
  for (let failures = 0; !stopping.aborted;) {
    const began = monotonic();
    try {
      await round();
      failures = 0;
    } catch (error) {
      if (monotonic() - began > WAS_WELL) failures = 0;
      if (++failures % WORTH_A_WARNING === 0 && Number.isInteger(Math.log2(failures / WORTH_A_WARNING)))
        log.warn(`cannot ${what}: ${messageOf(error)}`);
      await sleep(RETRY, undefined, { ref: false });
    }
  }
}
