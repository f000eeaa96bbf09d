import { unlessNotFound } from '../../contract/failures.js';
import { nodeChangedSignal } from '../../contract/messages.js';
import { markOf } from '../../policy/marks/marks.js';
import { parkedFacts } from '../../policy/park.js';
import { holdsSlot, runKey, type Entry } from '../../policy/queue/entry.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import { Pacer } from '../pacer.js';
import { entryHandle } from '../queue/entry-workflows.js';

const READ_QUEUE_EVERY = 5000;
/** A signal can be lost to a Reset, so an entry whose node has no cordon is told again this often. */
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
  const isParked = (entry: Entry): boolean =>
    entry.action === 'park' &&
    holdsSlot(entry) &&
    !entry.cancel &&
    // The queue hears of the park a moment after the node is marked.
    (entry.progress?.phase === 'parked' || isMarked(entry.node));
  const wakeup = cache.wakeOn(
    ({ kind, node = '' }) =>
      kind === 'all' || parked.some((entry) => entry.node === node) || (kind === 'node' && isMarked(node)),
  );

  const tell = async (entry: Entry, last: Told = { facts: '', at: 0, pacer: new Pacer() }): Promise<Told> => {
    const node = cache.cluster.nodes.get(entry.node);
    const facts = cache.failure ?? parkedFacts({ node, pods: cache.cluster.podsOn(entry.node) });
    const [now, changed] = [monotonic(), facts !== last.facts];
    // A node that flaps must not fill the history, but one that can take pods does not wait.
    const isDue =
      node?.unschedulable === false
        ? changed || now > last.at + REMIND_EVERY
        : changed && now >= last.pacer.nextAt;
    if (!isDue) return last;
    const signal = (): Promise<void> => entryHandle(context, entry).signal(nodeChangedSignal);
    await unlessNotFound(temporal.withDeadline(Date.now() + 5000, signal));
    last.pacer.sent();
    return { ...last, facts, at: now };
  };

  return async () => {
    parked = (await reader.readIfChanged()).open.filter(isParked);
    const tellings = parked.map(async (entry): Promise<[string, Told]> => {
      const key = runKey(entry, entry.generation);
      return [key, await tell(entry, told.get(key))];
    });
    told = new Map(await Promise.all(tellings));
    await wakeup.wait(stopping, monotonic() + READ_QUEUE_EVERY);
  };
}
