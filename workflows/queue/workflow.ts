import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  setCurrentDetails,
  sleep,
  upsertMemo,
} from '@temporalio/workflow';
import * as firstRelease from '../../upgrade/first-release/workflows/queue/workflow.js';
import { queueMemo, requireKnownVersion, savedInput, type QueueInput } from '../../contract/stored-state.js';
import { takeDecision } from '../../policy/queue/decision.js';
import { KEEP_ENDED, QueueState } from '../../policy/queue/queue-state.js';
import { isFirstRelease, type FirstReleaseInput } from '../../upgrade/version.js';
import { decideNext, notify, storeHistory, WHILE_IDLE } from '../activities.js';
import { historyIsLong } from '../history.js';
import { queueDetails } from './details.js';
import { EntrySync } from './entry-sync.js';
import { setHandlers } from './handlers.js';
import { isResetRun } from './reset.js';
import { withTasksApart } from './tasks-apart.js';

/** One record can name thousands of nodes, and an activity's argument is limited. */
const HISTORY_BATCH = 10;
/** The signals of one start or one return follow each other more closely than this. */
const LULL = 250;

export function rebootQueue(input: QueueInput | FirstReleaseInput): Promise<void> {
  return isFirstRelease(input) ? firstRelease.rebootQueue(input) : runQueue(input);
}

/** The one writer of order, slots, cancels, pause and halts. It knows nothing of pods, and runs until it is ended from outside. */
async function runQueue(input: QueueInput): Promise<void> {
  requireKnownVersion(input.saved.version, 'this queue');
  const queue = new QueueState(input.saved.state, () => Date.now());
  // A reset puts the state back to a time when other nodes were down. Such a run answers nobody, so nothing is
  // decided or rebooted by its state, and a worker replaces it with the state from before the reset.
  const reset = Boolean(input.reset) || isResetRun();
  setHandlers(queue, reset, input.unhandled);

  const work = Promise.race([
    takeDecisions(queue),
    new EntrySync(input.queue, queue).run(),
    sendNotices(queue),
    keepHistory(queue),
    dropEndedEntries(queue),
    display(queue),
    untilTimeToContinue(queue),
  ]);
  await withTasksApart(work);
  const next = makeContinueAsNewFunc<typeof runQueue>({ memo: queueMemo(queue.meta) });
  await next({ ...savedInput(input.queue, queue.save()), reset });
}

/**
 * Temporal fails the task that continues as new if a signal comes during it, and the queue then stands still while its
 * whole history is replayed. A history grows long in the middle of a burst of signals, so this waits for a lull.
 */
async function untilTimeToContinue({ meta }: QueueState): Promise<void> {
  await condition(() => historyIsLong(2000));
  for (let rev; rev !== meta.rev && !historyIsLong(2500);) {
    rev = meta.rev;
    await sleep(LULL, { summary: 'Wait for a lull, to continue as new' });
  }
  await condition(allHandlersFinished);
}

/** Asks a worker what to do next. The activity waits on its watches until there is something. */
async function takeDecisions(queue: QueueState): Promise<never> {
  for (let idleRev: number | undefined; ;) {
    const { selectionRev } = queue.meta;
    const idle = idleRev === selectionRev;
    const summary = 'Wait until a node can start, or something else changes';
    const scope = new CancellationScope();
    let decided = false;
    const deciding = scope
      .run(() => decideNext.executeWithOptions({ summary, ...(idle && WHILE_IDLE) }, [idle]))
      .finally(() => (decided = true));
    deciding.catch(() => {});
    await condition(() => decided || queue.meta.selectionRev !== selectionRev);
    if (!decided) {
      scope.cancel();
      continue;
    }
    // A wait that has lost its worker is made again as an ordinary one.
    const decision = await deciding.catch((error: unknown) => {
      if (!idle || isCancellation(error)) throw error;
    });
    if (!decision) idleRev = undefined;
    else if (decision.idle) idleRev = decision.selectionRev;
    else takeDecision(queue, decision);
  }
}

async function sendNotices({ notices }: QueueState): Promise<never> {
  for (;;) {
    await condition(() => notices.length > 0);
    const batch = [...notices];
    const summary = `Notify: ${batch.map(({ event }) => event).join(', ')}`;
    await notify.executeWithOptions({ summary }, [batch]);
    notices.splice(0, batch.length);
  }
}

async function keepHistory(queue: QueueState): Promise<never> {
  const unstored = (): QueueState['history'] => queue.history.filter(({ stored }) => !stored);
  for (;;) {
    await condition(() => unstored().length > 0);
    const batch = unstored().slice(0, HISTORY_BATCH);
    const summary = `Record in the history: ${batch.map(({ action }) => action).join(', ')}`;
    await storeHistory.executeWithOptions({ summary }, [batch]);
    for (const record of batch) record.stored = true;
  }
}

/** It prunes first, since a busy queue may continue as new sooner than its timer fires. */
async function dropEndedEntries(queue: QueueState): Promise<never> {
  for (;;) {
    queue.prune();
    await condition(() => queue.entries.size > queue.open.size);
    await sleep(KEEP_ENDED, { summary: 'Keep ended entries for a while, for `rebootq wait`' });
  }
}

/** Keeps the Temporal UI's details and the memo current. */
async function display(queue: QueueState): Promise<never> {
  for (let shown = ''; ;) {
    const { rev } = queue.meta;
    setCurrentDetails(queueDetails(queue));
    const memo = queueMemo(queue.meta);
    if (shown !== JSON.stringify(memo)) upsertMemo(memo);
    shown = JSON.stringify(memo);
    await condition(() => queue.meta.rev !== rev);
  }
}
