import { resolveAmount } from '../../values/amount.js';
import { notSurged, whyIneligible } from '../apps/surge.js';
import { blockerKey, type Blocker } from '../blocker.js';
import type { Budget } from '../cluster/budget.js';
import type { Node } from '../cluster/node.js';
import type { Pod } from '../cluster/pod.js';
import { budgetBlocker, closedBudgets, needsOf } from '../drain/budgets.js';
import { nodeBlockers } from '../drain/node-blockers.js';
import { isControlPlane } from '../membership.js';
import { settingsOn, withSlotPools } from '../pools.js';
import {
  holdsSlot,
  isConcurrent,
  isParked,
  isQueued,
  isReboot,
  type Entry,
  type Slot,
} from '../queue/entry.js';
import { isStuck } from '../queue/queue-meta.js';
import { stateOf } from '../queue/stops.js';
import { FOR_LOSERS, mostEffort } from '../room/effort.js';
import { comingBack, roomLimit } from '../room/limit.js';
import { ShortageSearch, STILL_SEARCHING, UNCHECKED, type KnownShortages } from '../room/shortage-search.js';
import { AppCompetition, appsOf } from './app-competition.js';
import { calendarOf, sharedCalendar } from './calendars.js';
import { canaryLimit } from './canary.js';
import { Competition } from './competition.js';
import { afterWorkers, controlPlaneLimit, quorumLimit } from './control-plane.js';
import { downState, startDownNodes } from './down-nodes.js';
import { TURNS_SHOWN } from './explain.js';
import { firstUpdateLimit } from './first-update.js';
import { groupLimit } from './groups.js';
import { scopeLimit } from './halted-scope.js';
import { inProgressOf } from './in-progress.js';
import { NodeSurvey } from './node-survey.js';
import { NodeTurns } from './node-turns.js';
import { parkLimit } from './parks.js';
import { MAX_PASSED_OVER, PassedOver } from './passed-over.js';
import { poolLimit, PoolSlots } from './pool-limit.js';
import { byRank, rank, RANK, type Contender } from './rank.js';
import { repairLimit } from './repairs.js';
import { SecondMoves } from './second-moves.js';
import type {
  Candidate,
  Effect,
  Limit,
  InProgress,
  SelectionState,
  SelectionInput,
} from './selection-state.js';
import { entryBlockers, goesAheadAlone, goesAloneFirst } from './entry-blockers.js';
import { unreachableLimit } from './unreachable.js';
import { workerLimit } from './workers.js';

// A queued node starts when it passes these rules, in this order:
// 1. Nothing on the node holds it (`nodeBlockers`), no other entry has its turn there, and it is not backing off.
// 2. No node of an earlier rank can start instead (`RANK`).
// 3. Each of `LIMITS` allows it.
// 4. The queue is not paused, halted or gated, the entry's window is open, and a slot is free.
// 5. It needs no budget that a node in progress is using (`Competition`, and `AppCompetition` for default budgets).
// 6. No node ahead of it has precedence (`PassedOver`), or a better use for the slot (`SecondMoves`).
// 7. The guards admit it.
// A park or a repair of a node that is down has only the rules in `down-nodes.ts`.
const LIMITS: Limit[] = [
  scopeLimit,
  parkLimit,
  repairLimit,
  (state) => unreachableLimit(state, state.survey.down),
  quorumLimit,
  controlPlaneLimit,
  canaryLimit,
  firstUpdateLimit,
  poolLimit,
  groupLimit,
  workerLimit,
  roomLimit,
];

/** A decision holds the event loop, and the queue asks for the next at once. One that explains must reach every entry. */
const MOST_STARTS = 100;

export interface Selection {
  starts: { index: number; slot: Slot }[];
  /** An entry's index, once for each node that started ahead of it. */
  passedOver: number[];
  /** What holds the whole queue, once those have started. */
  queueBlockers: Blocker[];
  /** The own blockers of the entries that were looked at. With `explain`, that is all. */
  blockers: Map<number, Blocker[]>;
  /** Whether an ordinary reboot at the end of the queue would have been looked at too. */
  wantsMore: boolean;
  /** Not one in these pools, though. */
  fullPools: string[];
  /** What it spent on close looks at room. */
  effort: number;
  /** It started nodes or found shortages, and then ran out of effort. So the next round may start more at once. */
  cutShort: boolean;
}

interface Options {
  explain: boolean;
  survey?: NodeSurvey;
  mostStarts?: number;
  /** The caller keeps these from one round to the next, and selection brings them up to date. */
  shortages?: KnownShortages;
}

/** Who goes next, and what the others wait for. The queue, `list` and `plan` all use this one function. */
export function select(
  input: SelectionInput,
  { explain, survey, mostStarts = explain ? Infinity : MOST_STARTS, shortages }: Options,
): Selection {
  const view = withSlotPools(input, input.open);
  survey ??= new NodeSurvey(view, input.open);
  const search = new ShortageSearch(survey.room, input.open, shortages);
  return new Selector(view, survey, search, explain, mostStarts).run();
}

class Selector {
  private readonly result: Selection = {
    starts: [],
    passedOver: [],
    queueBlockers: [],
    blockers: new Map(),
    wantsMore: false,
    fullPools: [],
    effort: 0,
    cutShort: false,
  };
  private readonly out: InProgress[];
  private readonly state: SelectionState;
  private readonly slots: number;
  private readonly limits: ReturnType<Limit>[];
  private readonly quickLimits: ReturnType<Limit>[];
  private readonly competition: Competition;
  private readonly appCompetition: AppCompetition;
  private readonly secondMoves: SecondMoves;
  private readonly poolSlots: PoolSlots;
  /** The queue's closed window holds every entry, and so is no entry's own blocker. */
  private readonly calendarIsShared: boolean;
  private readonly budgetBlockers = new Map<string, Blocker>();
  private readonly passedOver: PassedOver;
  /** Set when nothing more may start in this round, though a slot may be free. */
  private stopped: boolean;
  private workersWaitTheirTurn = false;
  private workersTried = 0;
  /** Whether a limit holds all members, with so many in progress. */
  private limited = { out: 0, all: false };
  /** A control-plane node that waits only for the nodes in progress. */
  private waitingControlPlane: string | undefined;
  private readonly turns: NodeTurns;
  /** A node that is short of room, and waits for the nodes in progress. */
  private waitsToGoAlone: string | undefined;

  constructor(
    input: SelectionInput,
    survey: NodeSurvey,
    private readonly search: ShortageSearch,
    private readonly explain: boolean,
    private readonly mostStarts: number,
  ) {
    const { settings, open, meta } = input;
    const shared = sharedCalendar(open, input).blockers;
    const holds = [...shared, ...input.holds];
    this.calendarIsShared = shared.length > 0;
    const { all: nodes, members, room } = survey;
    const holders = open.filter(holdsSlot).map((entry) => inProgressOf(entry, input));
    this.out = holders.filter(({ entry }) => isConcurrent(entry));
    const parked = holders.filter(({ entry }) => isParked(entry));
    const downRepairs = holders.filter(({ entry, slot }) => entry.action === 'repair' && slot.down);
    const effort = { left: mostEffort(nodes.length) };
    this.state = {
      ...input,
      holds,
      survey,
      nodes,
      members,
      out: this.out,
      parked,
      downRepairs,
      room,
      effort,
    };
    this.poolSlots = new PoolSlots(this.state);
    this.turns = new NodeTurns(open);
    startDownNodes({ ...this.state, parked, downRepairs }, this.turns, this.result);
    this.slots = resolveAmount(settings.limits.maxConcurrent, members.length, 1);
    this.passedOver = new PassedOver(this.state, this.slots, this.poolSlots);
    this.limits = LIMITS.map((limit) => limit(this.state));
    this.quickLimits = this.limits.filter(({ readsPods }) => !readsPods);
    this.competition = new Competition(this.state);
    this.appCompetition = new AppCompetition(this.state);
    this.secondMoves = new SecondMoves(this.state, (each) => !this.limitOn(each, this.quickLimits));
    this.stopped = stateOf(meta) !== 'running' || holds.length > 0;
  }

  private get canStart(): boolean {
    return !this.stopped && this.out.length < this.slots;
  }

  /** Whether a further entry could start. Once the effort is spent, room holds every node that is left. */
  private get wantsMore(): boolean {
    if (!this.canStart || this.state.effort.left < 0) return false;
    const out = this.out.length;
    if (this.limited.out !== out)
      this.limited = { out, all: this.limits.some((limit) => limit.holdsAll?.()) };
    return !this.limited.all;
  }

  run(): Selection {
    const { open } = this.state;
    const isOrdinary = (entry: Entry): boolean => isReboot(entry) && !entry.urgent;
    // Those that go first do so whatever their rank, even on the control plane.
    for (const entries of [open.filter((entry) => !isOrdinary(entry)), open.filter(isOrdinary)]) {
      const ahead = this.waitingControlPlane;
      if (ahead !== undefined) this.result.queueBlockers.push(goesAheadAlone(ahead));
      this.stopped ||= ahead !== undefined;
      for (const contender of this.startFreeWorkers(entries).sort(byRank)) this.tryStart(contender);
    }
    return this.finish();
  }

  /** Starts the workers that can go now, in order, and returns the entries that go after them. */
  private startFreeWorkers(entries: readonly Entry[]): Contender[] {
    const { cluster, settings } = this.state;
    const later: Contender[] = [];
    for (const entry of entries) {
      if (!this.wantsMore && !this.explain) break;
      const node = cluster.nodes.get(entry.node);
      if (!isQueued(entry) || (node && downState(entry, node, this.turns))) continue;
      const otherEntry = this.turns.blocker(entry);
      if (otherEntry) {
        this.result.blockers.set(entry.index, [otherEntry]);
        continue;
      }
      if (!node) continue;
      const calendar = this.calendarIsShared ? [] : calendarOf(entry, this.state).blockers;
      if (!this.explain && calendar.length > 0) {
        this.result.blockers.set(entry.index, [...calendar]);
        continue;
      }
      const controlPlane = isControlPlane(node, settings);
      if (!this.explain && !this.worthALook({ entry, node, controlPlane })) continue;
      const pods = cluster.podsOn(node.name);
      const needs = needsOf(pods, this.state);
      const own = nodeBlockers(node, pods, this.state, entry);
      own.push(...entryBlockers(entry, settings), ...calendar);
      const closed = this.withoutSurged(closedBudgets(needs), node, pods).filter(
        (budget) => !this.competition.rival([{ budget, pods: 1 }]),
      );
      this.result.blockers.set(entry.index, [...own, ...closed.map((budget) => this.explainBudget(budget))]);
      const { waitForJobs } = settingsOn(node.name, this.state).drain;
      const busy = waitForJobs > 0 && own.length > 0 && own.every(({ kind }) => kind === 'Job');
      if ((own.length > 0 && !busy) || entry.backOff) continue;
      const shortages = this.shortagesOn(entry, node, needs);
      let counted: ReadonlyMap<string, number> | undefined;
      const apps: Contender['apps'] = () => (counted ??= appsOf(pods, this.state));
      const contender = { entry, node, needs, apps, busy, controlPlane, probe: closed.length > 0, shortages };
      if (rank(contender) === RANK.worker) this.tryStart(contender);
      else later.push(contender);
    }
    this.result.wantsMore = this.wantsMore;
    this.result.fullPools = settings.pools
      .filter((pool) => this.poolSlots.left(pool) <= 0)
      .map(({ name }) => name);
    return later;
  }

  /** If the next round can check a node that this one cannot, nothing more starts in its place. */
  private shortagesOn(entry: Entry, node: Node, needs: Contender['needs']): Blocker[] {
    if (!this.canStart) return [];
    const waitsAnyway = (): boolean => this.competition.rival(needs.values()) !== undefined;
    const shortages = this.search.blockersOn(entry, node, needs, waitsAnyway);
    if (shortages.includes(UNCHECKED) && this.search.hasLearned) {
      this.stopped = this.result.cutShort = true;
      this.result.queueBlockers.push(STILL_SEARCHING);
    }
    return shortages;
  }

  /** The cordon reads the Deployments. If one rules a surge out, the probe fails, and the budget is known as stuck. */
  private withoutSurged(closed: Budget[], node: Node, pods: readonly Pod[]): Budget[] {
    if (closed.length === 0 || settingsOn(node.name, this.state).drain.surge === false) return closed;
    const others = needsOf(notSurged(pods, this.state, whyIneligible, this.state.survey), this.state);
    return closed.filter(({ key }) => others.has(key) || isStuck(this.state.meta, key));
  }

  /** Spares a look at the pods of thousands of nodes that a limit rules out anyway. */
  private worthALook(candidate: Candidate): boolean {
    if (candidate.controlPlane) return true;
    const limit = this.limitOn(candidate, this.quickLimits);
    if (limit?.effect === 'passOver') return !this.passedOver.isFull;
    return limit?.effect === 'beforeControlPlane' ? !this.workersWaitTheirTurn : !limit;
  }

  private tryStart(contender: Contender): void {
    const { entry, node, controlPlane, shortages } = contender;
    if (shortages.length > 0 && (comingBack(this.out).length > 0 || this.workersWaitTheirTurn)) {
      this.waitsToGoAlone ??= node.name;
      return this.hold(entry, shortages);
    }
    if (this.waitsToGoAlone !== undefined && rank(contender) === RANK.inTurn)
      return this.hold(entry, [goesAloneFirst(this.waitsToGoAlone)]);
    const limit = this.limitOn(contender, this.losesAnyway(contender) ? this.quickLimits : this.limits);
    if (limit?.effect === 'beforeControlPlane' && !controlPlane) this.workersWaitTheirTurn = true;
    if (limit?.effect === 'passOver') this.passedOver.add(contender, limit.blocker);
    if (limit?.effect === 'beforeLaterProbes' && rank(contender) === RANK.controlPlane)
      this.waitingControlPlane ??= node.name;
    if (limit) return this.hold(entry, [limit.blocker]);
    if (controlPlane && this.workersWaitTheirTurn) return this.hold(entry, [afterWorkers(node.name)]);
    if (!this.canStart || (this.waitingControlPlane !== undefined && rank(contender) > RANK.controlPlane))
      return;

    // A worker that only waits for its turn is a better use of the slot.
    if (contender.busy && this.workersWaitTheirTurn) return;

    const rival = this.rivalOf(contender);
    const turn = rival ?? this.passedOver.precedence(contender) ?? this.sparesSecondMoves(contender);
    if (rival) this.passedOver.add(contender, rival);
    if (rival && !controlPlane) this.workersWaitTheirTurn = true;
    if (turn) return this.hold(entry, [turn]);

    const verdict = this.state.admit(entry, node);
    if (verdict === 'asking') this.stopped = true;
    else if (verdict.length > 0) this.hold(entry, verdict);
    else this.start(contender);
  }

  private sparesSecondMoves(contender: Contender): Blocker | undefined {
    if (contender.entry.passedOver >= MAX_PASSED_OVER) return undefined;
    const blocker = this.secondMoves.blocker(
      contender,
      this.slots - this.out.length,
      !this.passedOver.isEmpty,
    );
    if (blocker) this.passedOver.add(contender, blocker);
    return blocker;
  }

  private rivalOf(contender: Contender): Blocker | undefined {
    return (
      this.competition.rival(contender.needs.values()) ??
      this.appCompetition.rival(contender.node.name, contender.apps())
    );
  }

  /**
   * With hundreds of slots, most nodes share a budget with one in progress. Far down the queue nothing depends on which
   * of two reasons a node waits for, so it is spared the question of room. So is one at the front if that is costly.
   */
  private losesAnyway(contender: Contender): boolean {
    if (!this.canStart) return false;
    const { effort, nodes } = this.state;
    const isCostly = effort.left < (1 - FOR_LOSERS) * mostEffort(nodes.length);
    const isFarDown =
      rank(contender) === RANK.worker &&
      ++this.workersTried > (this.explain ? TURNS_SHOWN : 0) &&
      this.workersWaitTheirTurn &&
      this.passedOver.isFull;
    return (isCostly || isFarDown) && this.rivalOf(contender) !== undefined;
  }

  private start(contender: Contender): void {
    const { entry, controlPlane, needs } = contender;
    const slot: Slot = { controlPlane, groups: {}, budgets: [...needs.keys()] };
    for (const limit of this.limits) Object.assign(slot, limit.note?.(contender));
    this.out.push({ entry, slot, draining: true });
    this.result.starts.push({ index: entry.index, slot });
    this.stopped ||= this.result.starts.length >= this.mostStarts;
    this.result.blockers.delete(entry.index);
    this.result.passedOver.push(...this.passedOver.indexes);
  }

  private limitOn(
    candidate: Candidate,
    limits = this.limits,
  ): { blocker: Blocker; effect?: Effect } | undefined {
    for (const limit of limits) {
      const blocker = limit.holds(candidate);
      if (blocker) return { blocker, effect: limit.effect };
    }
    return undefined;
  }

  private hold({ index }: Entry, blockers: readonly Blocker[]): void {
    this.result.blockers.get(index)?.push(...blockers);
  }

  private explainBudget(budget: Budget): Blocker {
    const blocker = this.budgetBlockers.get(budget.key) ?? budgetBlocker(budget, this.state);
    this.budgetBlockers.set(budget.key, blocker);
    return blocker;
  }

  private finish(): Selection {
    const { result, slots, state } = this;
    result.effort = mostEffort(state.nodes.length) - state.effort.left + this.search.spent;
    result.cutShort ||= state.effort.left < 0 && result.starts.length > 0;
    const waiting = state.open.length > this.out.length + state.parked.length + state.downRepairs.length;
    result.queueBlockers.push(...state.holds);
    if (!waiting) return result;
    result.queueBlockers.push(...this.limits.flatMap((limit) => limit.queue?.() ?? []));
    if (this.out.length >= slots) {
      const message = slots === 1 ? 'the one slot is in use' : `all ${slots} slots are in use`;
      result.queueBlockers.push({ kind: 'Slot', object: 'limits.maxConcurrent', message });
    }
    const onQueue = new Set(result.queueBlockers.map(blockerKey));
    for (const [index, blockers] of result.blockers) {
      result.blockers.set(
        index,
        blockers.filter((blocker) => !onQueue.has(blockerKey(blocker))),
      );
    }
    return result;
  }
}
