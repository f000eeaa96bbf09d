import { roughDuration } from '../../values/duration.js';
import { isCalendar, isTurn, listSome, needsAttention, sameBlockers, type Blocker } from '../blocker.js';
import { memoryOf } from '../repair/memory.js';
import { endShortfalls } from './claims.js';
import type { Ending, Progress } from './entry-protocol.js';
import {
  entryName,
  holdsSlot,
  isQueued,
  isReboot,
  trialOf,
  type Entry,
  type EntrySpec,
  type Slot,
} from './entry.js';
import { learnFromDecision } from './pace.js';
import { canaryKey, ownBlockers } from './queue-meta.js';
import type { QueueState } from './queue-state.js';
import { takeAutoRepairs, type AutoRepairs } from './repairing.js';

/** A node whose marks say that it is rebooting, parked or under repair, and that holds no slot. */
export interface Orphan {
  spec: Omit<EntrySpec, 'index'>;
  progress: Progress;
  slot: Slot;
}

/** A queue is idle once its `selectionRev` has stood for this long. It then waits in a way that costs less. */
export const IDLE_AFTER = 30_000;

/** What a worker concluded from the cluster and the queue at one `selectionRev`. Lists that are empty may be left out. */
export interface Decision {
  selectionRev: number;
  /** There is nothing to record, and the queue is idle. */
  idle?: true;
  /** The first look of a queue with no past: the nodes that were draining or waiting, by their marks. */
  survey?: { lost: string[] };
  orphans?: Orphan[];
  ends?: { index: number; ending: Ending }[];
  watches?: { index: number; verdict: 'passed' | 'left' | 'fell'; reason?: string }[];
  backOffsOver?: number[];
  /** The IDs of shortfalls that have been made up for. */
  shortfallsOver?: string[];
  autoRepairs?: AutoRepairs & { request: string };
  starts?: { index: number; slot: Slot }[];
  passedOver?: number[];
  queueBlockers?: Blocker[];
  blockers?: { index: number; blockers: Blocker[] }[];
  /** These have needed attention for `after`, and so has the queue itself if `queue`. */
  longBlocked?: { after: number; indexes: number[]; queue: boolean };
}

/** Carries a decision out, unless the queue has moved on since it was made. */
export function takeDecision(queue: QueueState, decision: Decision): void {
  if (decision.selectionRev !== queue.meta.selectionRev) return;
  learnFromDecision(queue.meta, Boolean(decision.starts?.length), queue.now());
  /** Acts on those of the items whose entries the queue still holds. */
  const each = <T extends number | { index: number }>(
    items: T[] = [],
    act: (entry: Entry, item: T) => void,
  ): void => {
    for (const item of items) {
      const entry = queue.entries.get(typeof item === 'number' ? item : item.index);
      if (entry) act(entry, item);
    }
  };

  for (const orphan of decision.orphans ?? []) adopt(queue, orphan);
  if (decision.survey) survey(queue, decision.survey.lost, decision.orphans ?? []);
  each(decision.ends, (entry, { ending }) => queue.end(entry, ending));
  each(decision.watches, (entry, { verdict, reason }) => settleWatch(queue, entry, verdict, reason));
  each(decision.backOffsOver, (entry) => {
    entry.backOff = undefined;
    queue.tell(entry);
  });
  if (decision.shortfallsOver) endShortfalls(queue, decision.shortfallsOver);
  if (decision.autoRepairs) takeAutoRepairs(queue, decision.autoRepairs, decision.autoRepairs.request);
  each(decision.passedOver, (entry) => {
    entry.passedOver++;
    queue.touch(entry);
  });
  each(decision.starts, (entry, { slot }) => start(queue, entry, slot));
  const front = queue.front();
  each(decision.blockers, (entry, { blockers }) => {
    if (!isQueued(entry)) return;
    // One window may hold thousands of entries, and each would get a signal when it opens or closes.
    const quiet =
      !front.has(entry) &&
      [...entry.blockers, ...blockers].every((blocker) => isTurn(blocker) || isCalendar(blocker));
    entry.blockers = blockers;
    queue.noteBlockers(entry);
    if (quiet) queue.touch(entry);
    else queue.tell(entry);
  });
  if (decision.queueBlockers) setQueueBlockers(queue, decision.queueBlockers);
  if (decision.longBlocked) notifyBlocked(queue, decision.longBlocked);
}

function start(queue: QueueState, entry: Entry, slot: Slot): void {
  const { rollout } = queue.meta;
  if (isReboot(entry) && rollout.startedAt === undefined) {
    rollout.startedAt = queue.now();
    const text = `a roll-out of ${queue.openReboots} node${queue.openReboots === 1 ? '' : 's'} started with ${entry.node}`;
    queue.notify({
      event: 'started',
      text: entry.reason ? `${text} (${entry.reason})` : text,
      nodes: [entry.node],
    });
  }
  // The coming reboot is asked for, so it must not be taken for a fall. A node that is down already has fallen.
  for (const earlier of slot.down ? [] : queue.entries.values()) {
    if (earlier.watch && earlier.node === entry.node) settleWatch(queue, earlier, 'left');
  }
  const overdue = slot.down === 'overdue' && queue.open.get(entry.node);
  if (overdue) queue.touch(Object.assign(overdue, { neededRepair: true }));
  if ((slot.pool ?? '') !== (entry.pool ?? '')) queue.amend(entry, { pool: slot.pool ?? '' });
  entry.passedOver = 0;
  entry.attempt++;
  queue.setSlot(entry, slot);
}

function adopt(queue: QueueState, { spec, progress, slot }: Orphan): void {
  const { attempt, retry } = progress;
  const known = queue.open.get(entryName(spec));
  if (known && holdsSlot(known)) return;
  const entry = Object.assign(known ?? queue.enqueue(spec), {
    request: spec.request,
    pool: spec.pool,
    attempt,
    retry,
  });
  queue.setSlot(entry, slot);
  entry.since = spec.addedAt;
  entry.progress = progress;
  queue.noteBlockers(entry);
  queue.restart(entry);
}

function survey(queue: QueueState, lost: string[], orphans: Orphan[]): void {
  queue.meta.surveyed = true;
  queue.reselect();
  queue.meta.lost = lost.filter((node) => !queue.open.has(node));
  const marked = [...orphans.map(({ spec }) => spec.node), ...queue.meta.lost];
  if (marked.length > 0 || queue.meta.halts.some(({ kind }) => kind === 'stateLost'))
    memoryOf(queue.meta).forgottenAt = queue.now();
  if (marked.length === 0) return;
  const reason = `the marks on ${listSome(marked)} show a roll-out that Temporal has no record of. \`rebootq recover\` takes it up again`;
  queue.halt('stateLost', reason, marked.slice(0, 20));
}

function settleWatch(
  queue: QueueState,
  entry: Entry,
  verdict: 'passed' | 'left' | 'fell',
  reason = '',
): void {
  const { watch } = entry;
  if (!watch) return;
  if (verdict === 'passed') {
    const key = canaryKey(trialOf(entry), watch.canary ?? '');
    queue.meta.canaries[key] = (queue.meta.canaries[key] ?? 0) + 1;
  }
  entry.watch = verdict === 'passed' ? { ...watch, canary: undefined } : undefined;
  queue.touch(entry);
  queue.reselect();
  if (verdict === 'fell') queue.halt('fell', reason, [entry.node], watch.scope);
}

function setQueueBlockers(queue: QueueState, blockers: Blocker[]): void {
  const { meta } = queue;
  const lasting = (all: Blocker[]): Blocker[] => all.filter((blocker) => !isTurn(blocker));
  const changed = !sameBlockers(lasting(meta.blockers), lasting(blockers));
  meta.blockers = blockers;
  meta.blocked = blockers.some(needsAttention)
    ? (meta.blocked ?? { since: queue.now(), notified: 0 })
    : undefined;
  queue.touch();
  if (changed) queue.tellFront();
}

function notifyBlocked(
  queue: QueueState,
  { after, indexes, queue: wholeQueue }: NonNullable<Decision['longBlocked']>,
): void {
  const { meta } = queue;
  const entries = indexes.flatMap((index) => queue.entries.get(index) ?? []);
  const why = (blockers: Blocker[]): string =>
    (blockers.find(needsAttention) ?? blockers[0])?.message ?? 'its drains fail';
  const lines = entries
    .slice(0, 5)
    .map((entry) => `${entry.node} waits: ${why(entry.progress?.blockers ?? ownBlockers(entry))}`);
  if (entries.length > 5) lines.push(`and ${entries.length - 5} more`);
  if (wholeQueue && meta.blocked) {
    meta.blocked.notified = after;
    lines.unshift(`the queue waits: ${why(meta.blockers)}`);
  }
  for (const entry of entries) {
    if (entry.blocked) entry.blocked.notified = after;
    queue.touch(entry);
  }
  queue.touch();
  const text = `blocked for over ${roughDuration(after)}: ${lines.join('; ')}`;
  queue.notify({ event: 'blocked', text, nodes: entries.slice(0, 100).map(({ node }) => node), after });
}
