import { unlessNotFound } from '../../contract/failures.js';
import { nodeChangedSignal } from '../../contract/messages.js';
import { recordonPatch } from '../../policy/boot/recordon.js';
import { markOf } from '../../policy/marks/marks.js';
import { parkedFacts } from '../../policy/park.js';
import { holdsSlot, runKey, type Entry } from '../../policy/queue/entry.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import { Pacer } from '../pacer.js';
import { entryHandle } from '../queue/entry-workflows.js';

const READ_QUEUE_EVERY = 5000;
/** A signal can be lost to a Reset, so an entry whose node is to be cordoned again is told again this often. */
const REMIND_EVERY = 60_000;

/** What an entry was last told of. */
interface Told {
  facts: string;
  at: number;
  pacer: Pacer;
}

/**
 * A parked entry runs no activity while its node stays as it is. This makes one round of the watch that tells it of a
 * change. A worker that starts tells every parked entry once, since it cannot know what happened before.
 */
export function watchParked(context: WorkerContext): () => Promise<void> {
  const { cache, queue, reader, temporal, stopping } = context;
  let parked: Entry[] = [];
  let told = new Map<string, Told>();
  const isMarked = (name: string): boolean => {
    const node = cache.cluster.nodes.get(name);
    return Boolean(node && markOf(node, queue)?.parked);
  };
  const isToBeWatched = (entry: Entry): boolean =>
    entry.action === 'park' &&
    holdsSlot(entry) &&
    !entry.cancel &&
    // The queue hears of the park a moment after the node is marked.
    (entry.progress?.phase === 'parked' || isMarked(entry.node));
  const wakeup = cache.wakeOn(
    ({ kind, node = '' }) =>
      kind === 'all' || parked.some((entry) => entry.node === node) || (kind === 'node' && isMarked(node)),
  );

  const tell = async (entry: Entry, last: Told): Promise<void> => {
    const node = cache.cluster.nodes.get(entry.node);
    const facts = cache.failure ?? parkedFacts({ node, pods: cache.cluster.podsOn(entry.node) });
    const mark = node && markOf(node, queue);
    const needsCordon = node?.unschedulable === false && (!mark || recordonPatch(node, mark));
    const [now, changed] = [monotonic(), facts !== last.facts];
    // A node that flaps must not fill the history, but one that is to be cordoned again does not wait.
    if (needsCordon ? !changed && now < last.at + REMIND_EVERY : !changed || now < last.pacer.nextAt) return;
    const signal = (): Promise<void> => entryHandle(context, entry).signal(nodeChangedSignal);
    await unlessNotFound(temporal.withDeadline(Date.now() + 5000, signal));
    if (!needsCordon) last.pacer.sent();
    Object.assign(last, { facts, at: now });
  };

  return async () => {
    parked = (await reader.readIfChanged()).open.filter(isToBeWatched);
    const known = told;
    told = new Map();
    const tellings = parked.map((entry) => {
      const key = runKey(entry, entry.generation);
      const last = known.get(key) ?? { facts: '', at: 0, pacer: new Pacer() };
      told.set(key, last);
      return tell(entry, last);
    });
    await Promise.all(tellings);
    await wakeup.wait(stopping, monotonic() + READ_QUEUE_EVERY);
  };
}
