import { setTimeout as sleep } from 'node:timers/promises';
import { holdsSlot } from '../../policy/queue/entry.js';
import type { QueueState } from '../../policy/queue/head.js';
import { RebootqError } from '../errors.js';
import type { Reading } from '../mirror-reader.js';
import { viewOfQueue } from '../views/status.js';
import { add } from './add.js';
import { resume } from './pause.js';
import type { Context } from './context.js';

export interface RecoverResult {
  /** Whether the queue had found marks of a lost queue on the nodes. If not, nothing was changed. */
  needed: boolean;
  dryRun: boolean;
  /** Nodes that were down, and that the new queue is seeing home. */
  adopted: string[];
  /** Nodes that were draining or waiting. */
  lost: string[];
  /** Those of them that are in the queue again. The rest have left the cluster. */
  queued: string[];
  /** The queue's state afterwards. A pause, or a halt with another cause, is left as it is. */
  state: QueueState;
  reason: string;
}

const SURVEY_TIMEOUT = 30_000;

async function surveyed({ reader }: Context): Promise<Reading> {
  for (const until = Date.now() + SURVEY_TIMEOUT; Date.now() < until; await sleep(250)) {
    const reading = await reader.read();
    if (reading.mirror.head.surveyed) return reading;
  }
  throw new RebootqError(
    'The worker has not read the marks on the nodes yet. `rebootq status` shows why. Nothing was changed.',
  );
}

/** After the loss of Temporal's database: queues again the nodes whose marks show that they waited, and resumes. */
export async function recover(
  context: Context,
  { dryRun = false }: { dryRun?: boolean },
): Promise<RecoverResult> {
  const { link, reader } = context;
  const { mirror } = await surveyed(context);
  const { lost } = mirror.head;
  const haltedForThis = (): boolean => mirror.head.halted?.reason.includes('rebootq recover') ?? false;
  const needed = lost.length > 0 || haltedForThis();
  const adopted = needed ? mirror.open.filter(holdsSlot).map(({ node }) => node) : [];
  let queued: string[] = [];
  if (needed && !dryRun) {
    if (lost.length > 0) {
      const { added, existing } = await add(context, lost, {
        reason: 'recovered from the marks on the nodes',
        ignoreUnknown: true,
      });
      queued = [...added, ...existing].map(({ node }) => node);
    }
    await reader.read();
    if (haltedForThis() && !mirror.head.paused) await resume(context);
  }
  const { state, reason } = viewOfQueue(link.queue, await reader.read());
  return { needed, dryRun, adopted, lost, queued, state, reason };
}
