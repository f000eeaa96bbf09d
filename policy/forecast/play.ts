import { notSurged, surgeJudge } from '../apps/surge.js';
import type { Blocker } from '../blocker.js';
import { calendarHold } from '../calendar-blocker.js';
import type { Node } from '../cluster/node.js';
import { closedBudgetBlockers } from '../drain/budgets.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { drainBlockers, nodeBlockers } from '../drain/node-blockers.js';
import { isAwaitedWork } from '../drain/work-blocker.js';
import { isPlannedWait } from '../owners/planned-wait.js';
import { settingsOn } from '../pools.js';
import {
  holdsSlot,
  needsPerson,
  trialOf,
  isConcurrent,
  isParked,
  isQueued,
  isReboot,
  mayStillEvict,
  rebootingSince,
  statusOf,
  statusSince,
  type Entry,
} from '../queue/entry.js';
import { canaryKey, type QueueMeta, type Sample } from '../queue/queue-meta.js';
import { haltsAll } from '../queue/stops.js';
import type { RoomSurvey } from '../room/survey.js';
import { shortageBlockers } from '../room/words.js';
import { backOffIsOver } from '../selection/back-off.js';
import { sharedCalendar } from '../selection/calendars.js';
import { downState } from '../selection/down-nodes.js';
import { NodeSurvey } from '../selection/node-survey.js';
import { NodeTurns } from '../selection/node-turns.js';
import { ENOUGH_DONE } from '../selection/second-moves.js';
import { select, type Selection } from '../selection/select.js';
import type { SelectionInput } from '../selection/selection-state.js';
import { Front } from './front.js';
import { movePods } from './moves.js';
import { PlannedWaits } from './planned-waits.js';
import { Recovery } from './recovery.js';
import { RoomPace } from './room-pace.js';

/** So many entries are judged in one step, before the first round. */
const JUDGED_AT_ONCE = 25;

/** The queue in fast-forward. Every drain and boot takes its usual time, and so does a repair. Nothing fails, and no node is unparked. */
export class Play {
  readonly starts = new Map<number, { at: number; wave: number }>();
  finishedAt: number;
  private now: number;
  private front = new Front([]);
  private readonly byIndex = new Map<number, Entry>();
  private survey: NodeSurvey;
  private readonly pace: RoomPace;
  private readonly preparing: Generator<void, void>;
  private soaking: Entry[];
  private readonly canaries: Record<string, number>;
  private readonly provenUpdates: string[];
  /** A halt of one scope stays, so that the forecast tells what the other nodes can do meanwhile. */
  private readonly halts: QueueMeta['halts'];
  private madeRecovery: Recovery | undefined;
  private readonly stuck = new Map<number, Blocker[]>();
  private readonly awaitedWork = new Map<number, Blocker[]>();
  private readonly plannedWaits = new PlannedWaits();
  private wave = { number: 0, endsAt: -Infinity };
  private last: Selection | undefined;

  constructor(
    private readonly view: ClusterView,
    private readonly meta: QueueMeta,
    private readonly entries: readonly Entry[],
    watched: readonly Entry[],
    private readonly durationsOn: (node: string) => Sample,
  ) {
    this.now = this.finishedAt = view.now;
    this.canaries = { ...meta.canaries };
    this.provenUpdates = [...(meta.provenUpdates ?? [])];
    this.halts = haltsAll(meta.halts) ? [] : meta.halts;
    this.soaking = watched.filter(({ watch }) => watch?.canary !== undefined);
    this.survey = new NodeSurvey(view, entries);
    this.pace = new RoomPace(view.settings, view.cluster.nodes.size);
    this.preparing = this.prepare();
  }

  /** It reads every pod, so it is made in a later step than the one that copies the cluster. */
  private get recovery(): Recovery {
    return (this.madeRecovery ??= new Recovery(this.view, this.meta));
  }

  /** Sets aside the entries that cannot drain. */
  private *prepare(): Generator<void, void> {
    const { view, entries } = this;
    const turns = new NodeTurns(entries);
    const whyNoSurge = surgeJudge(view);
    for (const [position, entry] of entries.entries()) {
      if (position % JUDGED_AT_ONCE === 0) yield;
      if (isParked(entry)) continue;
      const blockers = mayStillEvict(entry) ? this.blockersNow(entry, turns, whyNoSurge) : [];
      const work = blockers.filter((blocker) => isAwaitedWork(blocker, settingsOn(entry.node, view)));
      if (work.length > 0) this.awaitedWork.set(entry.index, work);
      // A timed hold fails a drain that is under way, and the forecast does not play failures.
      const passes = (blocker: Blocker): boolean =>
        work.includes(blocker) || (isQueued(entry) && isPlannedWait(blocker));
      if (!blockers.every(passes)) this.stuck.set(entry.index, blockers);
      else if (holdsSlot(entry)) this.recordStart(entry);
    }
    const stuckWork = entries.filter((entry) => !isReboot(entry) && this.stuck.has(entry.index));
    const held = new Set(stuckWork.map(({ node }) => node));
    for (const entry of entries) {
      const turn = isQueued(entry) && isReboot(entry) && held.has(entry.node) && turns.blocker(entry);
      if (turn) this.stuck.set(entry.index, [turn]);
    }
    this.front = new Front(
      entries.filter(({ index }) => !this.stuck.has(index)).map((entry) => ({ ...entry })),
    );
    for (const entry of this.front.entries) this.byIndex.set(entry.index, entry);
  }

  blockersOf({ index }: Entry): Blocker[] {
    return (
      this.stuck.get(index) ?? [
        ...(this.last?.blockers.get(index) ?? []),
        ...(this.last?.queueBlockers ?? []),
      ]
    );
  }

  /** The room that each node's pods have, as it is at this point. */
  get room(): RoomSurvey {
    return this.survey.room;
  }

  /** For how many starts it looked at room, if that was not all of them. */
  get roomCheckedFor(): number | undefined {
    const { checkedFor } = this.pace;
    return checkedFor !== undefined && checkedFor < this.starts.size ? checkedFor : undefined;
  }

  /** The nodes that are parked at this point. */
  get parked(): string[] {
    return this.front.entries.filter(isParked).map(({ node }) => node);
  }

  /** The running work that the entry's drain would wait for. Nothing tells how long that takes, so no time is added. */
  awaitedWorkOf({ index }: Entry): Blocker[] {
    return this.awaitedWork.get(index) ?? [];
  }

  /** Starts what can start, and moves the clock to the next event. False when there is none. */
  step(): boolean {
    if (!this.preparing.next().done) return true;
    this.passTime();
    const { now, soaking, plannedWaits } = this;
    const { input, starts, passedOver, blockers, cutShort } = this.round();
    const open = this.front.entries;
    const calendar = sharedCalendar(input.open, input);
    for (const { index, slot } of starts) {
      const entry = this.byIndex.get(index);
      if (entry) this.recordStart(Object.assign(entry, { since: now, slot, pool: slot.pool }));
    }
    for (const entry of passedOver.flatMap((index) => this.byIndex.get(index) ?? [])) entry.passedOver++;
    for (const [index, own] of blockers) {
      const entry = this.byIndex.get(index);
      if (entry) plannedWaits.note(entry, own, input);
    }
    let next = cutShort ? now : Infinity;
    if ([...blockers.values()].some((own) => own.some(({ kind }) => kind === 'SharedBudget')))
      next = Math.min(next, this.recovery.nextAt);
    for (const entry of open) next = Math.min(next, this.dueAt(entry));
    for (const entry of soaking) next = Math.min(next, this.dueAt(entry));
    if (next < Infinity || calendar.blockers.some(({ kind }) => kind === 'Freeze'))
      plannedWaits.tryAllAgain();
    next = Math.min(next, plannedWaits.nextAt);
    if (calendar.blockers.length > 0 && open.length > 0) next = Math.min(next, calendar.changesAt);
    if (next === Infinity) this.last = select({ ...input, open: this.front.all }, { explain: true });
    else this.now = Math.max(now, next);
    return next < Infinity;
  }

  /** Selects among the front of the queue, and among more of it until the rest can make no difference. */
  private round(): Selection & { input: SelectionInput } {
    const { view, now, front, canaries, halts, provenUpdates, survey } = this;
    const meta = { canaries, halts, provenUpdates, budgetUses: this.recovery.budgetUses };
    const rest = {
      ...view,
      settings: this.pace.settings,
      now,
      meta,
      watched: this.soaking,
      holds: [],
      admit: () => [],
    };
    // One entry in a pool with its own windows decides whether the queue's closed window stops the round.
    const hasOwnWindows =
      view.settings.pools.length > 0 && calendarHold(view.settings, now).blockers.length > 0;
    // While few nodes are out of the queue, it matters to selection which they are.
    const needsAll = hasOwnWindows || view.cluster.nodes.size - front.queueLength < ENOUGH_DONE;
    for (; ; front.grow()) {
      front.fit(needsAll);
      const open = front.entries;
      const input = { ...rest, open: this.plannedWaits.due(open, now) };
      const options = { explain: false, survey, mostStarts: Infinity };
      let selection = select(input, options);
      if (this.pace.mayLookAgain && selection.starts.some(({ index }) => this.isTight(index)))
        selection = select({ ...input, settings: view.settings }, options);
      const mayStart = ({ node }: Entry): boolean =>
        !selection.fullPools.includes(settingsOn(node, view).origin?.pool?.name ?? '');
      if (selection.wantsMore && front.behind.some(mayStart)) continue;
      front.shrink();
      const { length } = selection.starts;
      this.pace.note(selection, open.filter(isConcurrent).length + length, this.starts.size + length);
      return { ...selection, input };
    }
  }

  /** Whether room may keep the entry's node apart from others, however much there is in the cluster as a whole. */
  private isTight(index: number): boolean {
    const node = this.view.cluster.nodes.get(this.byIndex.get(index)?.node ?? '');
    return node !== undefined && this.room.unplacedPods(node).length + this.room.unknownPods(node).length > 0;
  }

  private setNode(node: Node): void {
    this.view.cluster.nodes.set(node.name, node);
    this.survey = new NodeSurvey(this.view, this.entries);
  }

  private dueAt(entry: Entry): number {
    const [status, since] = [statusOf(entry), statusSince(entry)];
    if (status === 'queued') return entry.backOff?.until ?? Infinity;
    if (status === 'dequeued') return since + (this.view.settings.canary?.soak ?? 0);
    if (isParked(entry)) return entry.cancel ? this.now : Infinity;
    if (needsPerson(entry)) return Infinity;
    return since + this.durationsOn(entry.node)[status === 'draining' ? 'draining' : 'rebooting'];
  }

  private passTime(): void {
    const { now, view, recovery } = this;
    recovery.passTime(now);
    for (const entry of this.front.entries) {
      if (isQueued(entry) && !entry.backOff) continue;
      const node = view.cluster.nodes.get(entry.node);
      if (entry.backOff && node && backOffIsOver(entry.backOff, node, { ...view, now }))
        entry.backOff = undefined;
      if (!holdsSlot(entry) || this.dueAt(entry) > now) continue;
      if (statusOf(entry) === 'draining' && !isParked(entry)) {
        this.endDrain(entry);
        continue;
      }
      if (entry.slot?.firstUpdate !== undefined) this.provenUpdates.push(entry.slot.firstUpdate);
      Object.assign(entry, { since: now, progress: undefined, ending: { outcome: 'rebooted', note: '' } });
      this.finishedAt = now;
      if (node && !node.ready) this.setNode({ ...node, ready: true });
      const canary = entry.slot?.canary;
      if (canary !== undefined) this.soaking.push({ ...entry, watch: { bootID: '', until: now, canary } });
    }
    this.front.dropEnded();
    for (const soaked of this.soaking.filter((entry) => this.dueAt(entry) <= now)) {
      const key = canaryKey(trialOf(soaked), soaked.watch?.canary ?? '');
      this.canaries[key] = (this.canaries[key] ?? 0) + 1;
    }
    this.soaking = this.soaking.filter((entry) => this.dueAt(entry) > now);
  }

  private endDrain(entry: Entry): void {
    const { now, view } = this;
    const parks = entry.action === 'park';
    const back = now + (parks ? 0 : this.durationsOn(entry.node).rebooting);
    this.recovery.drained(entry.node, { began: entry.since, ended: now, back });
    if (movePods(entry.node, view, this.byIndex.values())) this.survey = new NodeSurvey(view, this.entries);
    entry.progress = { ...rebootingSince(now, entry), ...(parks && { phase: 'parked' }) };
    const node = view.cluster.nodes.get(entry.node);
    if (!parks || !node) return;
    this.finishedAt = now;
    this.setNode({ ...node, unschedulable: true });
  }

  /** A node belongs to the wave whose first node is still out when it starts. */
  private recordStart(entry: Entry): void {
    const { now } = this;
    if (now >= this.wave.endsAt) {
      const { draining, rebooting } = this.durationsOn(entry.node);
      const back =
        statusSince(entry) +
        (statusOf(entry) === 'draining' ? draining : 0) +
        (entry.action === 'park' ? 0 : rebooting);
      this.wave = { number: this.wave.number + 1, endsAt: Math.max(back, now + 1) };
    }
    this.starts.set(entry.index, { at: now, wave: this.wave.number });
  }

  private blockersNow(entry: Entry, turns: NodeTurns, whyNoSurge: ReturnType<typeof surgeJudge>): Blocker[] {
    const { view } = this;
    const node = view.cluster.nodes.get(entry.node);
    const pods = view.cluster.podsOn(entry.node);
    const own = holdsSlot(entry) ? drainBlockers : nodeBlockers;
    if (!node || entry.slot?.down || (isQueued(entry) && downState(entry, node, turns))) return [];
    const holder = isQueued(entry) && turns.holderBeside(entry);
    // A parked node's pods have left, and selection says that it is parked.
    if (holder && isParked(holder)) return [];
    const closed = closedBudgetBlockers(notSurged(pods, view, whyNoSurge, this.survey), view);
    return [...own(node, pods, view, entry), ...closed, ...shortageBlockers(node, this.survey.room)];
  }
}
