import { setTimeout as sleep } from 'node:timers/promises';
import { condense, sameBlockers, type Blocker } from '../../policy/blocker.js';
import { CALENDAR_HOLDS_FOR } from '../../policy/calendar-blocker.js';
import { nextPlannedChange } from '../../policy/owners/planned-wait.js';
import { isQueued } from '../../policy/queue/entry.js';
import { longBlocked } from '../../policy/queue/long-blocked.js';
import type { KnownShortages } from '../../policy/room/shortage-search.js';
import { nextCalendarChange } from '../../policy/selection/calendars.js';
import { recoveryEnds } from '../../policy/selection/competition.js';
import { changedBlockers, PER_DECISION } from '../../policy/selection/explain.js';
import { select, type Selection } from '../../policy/selection/select.js';
import type { SelectionInput } from '../../policy/selection/selection-state.js';
import { SHORT_CLOSURE, steeredNodes } from '../../policy/selection/steering.js';
import { settleShortfalls, viewWith } from '../apps/shortfalls.js';
import { monotonic, monotonicAt } from '../clock.js';
import { clusterBlocker, type WorkerContext } from '../context.js';
import type { Answer } from '../guards/guard.js';
import { verdictOf, type Guards } from '../guards/index.js';
import { KubeError } from '../kube/kube-error.js';
import type { Pacer } from '../pacer.js';
import { Wakeup } from '../wakeup.js';
import type { ExplainClock } from './explain-clock.js';
import type { Conclusion, Job, JobContext, QueueSnapshot } from './job.js';
import type { TaintReconciler } from './taint-reconciler.js';

/** After work that took a millisecond, the loop rests for so many. A large, busy cluster changes without pause. */
const REST = 5;

/** What a worker keeps from one state of the queue to the next. */
export interface LoopParts {
  guards: Guards;
  /** These come before any start, in this order. */
  jobs: Job[];
  taints: TaintReconciler;
  explainClock: ExplainClock;
  pacer: Pacer;
  shortages: KnownShortages;
}

/** Watches the cluster, for one state of the queue, until there is something for the queue to record. */
export class DecisionLoop implements JobContext {
  private readonly wakeup = new Wakeup();
  private readonly asking = new WeakSet<Promise<void>>();
  private wakeAt = Infinity;
  /** The last failure of a live read, while the watches seem well. */
  private failure: string | undefined;
  /** The nodes to taint, if the last selection started none. */
  private steered: Set<string> | undefined;

  constructor(
    readonly context: WorkerContext,
    readonly snapshot: QueueSnapshot,
    readonly signal: AbortSignal,
    private readonly parts: LoopParts,
  ) {}

  async run(): Promise<Conclusion> {
    const { cache } = this.context;
    const jobs = [...this.parts.jobs, this.startNodes, settleShortfalls];
    using wakeup = cache.wakeOn(() => true, this.wakeup);
    for (;;) {
      this.wakeAt = Infinity;
      this.steered = undefined;
      const before = monotonic();
      const due = cache.live && (jobs.some((job) => job(this)) || this.failure !== undefined);
      let took = monotonic() - before;
      const decided = due ? await this.decide(jobs) : undefined;
      const decidedAt = monotonic();
      if (this.steered) this.parts.taints.want(this.steered, this.signal);
      took += monotonic() - decidedAt;
      const conclusion = decided ?? this.longBlocked() ?? this.explain();
      if (conclusion) return conclusion;
      await sleep(Math.min(2000, 5 + took * REST), undefined, { signal: this.signal });
      await wakeup.wait(this.signal, this.wakeAt);
    }
  }

  readonly wakeBy = (time: number): void => void (this.wakeAt = Math.min(this.wakeAt, time));

  /** Nothing is decided from a cache that has not just been shown to be current, so each job looks again. */
  private async decide(jobs: Job[]): Promise<Conclusion | undefined> {
    const { cache, api } = this.context;
    const { signal } = this;
    try {
      // The watches may have been heard from just before the server hung, so it is also asked directly.
      await Promise.all([cache.confirm(signal), api.ping({ signal, timeout: 5000 })]);
      let conclusion;
      for (const job of jobs) conclusion ??= await job(this)?.();
      this.failure = undefined;
      return conclusion === 'doubtful' ? undefined : conclusion;
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      this.failure = error.message;
      this.wakeBy(monotonic() + 2000);
      return undefined;
    }
  }

  private readonly startNodes: Job = () => {
    const input = this.selectionInput();
    const { starts, passedOver, queueBlockers, blockers } = this.select(input, false);
    if (starts.length > 0)
      return () => Promise.resolve({ starts, passedOver, queueBlockers: condense(queueBlockers) });
    if (!input.asking) this.steered = steeredNodes(input, queueBlockers);
    const { budgetUses = [], blocked } = input.meta;
    const waitsEnd = budgetUses.map((use) => recoveryEnds(use, input));
    const plannedChange = nextPlannedChange(input.open, blockers, input);
    for (const time of [...waitsEnd, plannedChange, (blocked?.since ?? Infinity) + SHORT_CLOSURE])
      if (time > input.now) this.wakeBy(monotonicAt(time));
    return undefined;
  };

  private select(input: SelectionInput, explain: boolean): Selection {
    const selection = select(input, { explain, shortages: this.parts.shortages });
    if (selection.cutShort) this.wakeup.ring();
    return selection;
  }

  private longBlocked(): Conclusion | undefined {
    const { settings, clock } = this.context;
    const thresholds = settings.notify.flatMap(({ events, blockedAfter }) =>
      events.includes('blocked') ? blockedAfter : [],
    );
    const { due, nextAt } = longBlocked(this.snapshot.meta, this.snapshot.open, thresholds, clock.now());
    this.wakeBy(monotonicAt(nextAt));
    return due && { longBlocked: due };
  }

  /** Works out what the queue and each entry wait for, and returns what has changed. */
  private explain(): Conclusion | undefined {
    const { cache, metricEvents } = this.context;
    const { explainClock, pacer } = this.parts;
    const now = monotonic();
    const explainAt = Math.max(explainClock.nextAt, pacer.nextAt);
    if (now < explainAt) return void this.wakeBy(explainAt);
    const failure = cache.failure ?? this.failure;
    if (!failure && !cache.live) return undefined;
    const selection = failure ? undefined : this.select(this.selectionInput(), true);
    explainClock.explained(now, monotonic());
    if (selection?.starts.length) return void this.wakeup.ring();
    const queueBlockers = condense(selection?.queueBlockers ?? [clusterBlocker(failure ?? '')]);
    const blockers = selection ? changedBlockers(selection, this.snapshot.open) : [];
    if (blockers.length === 0 && sameBlockers(queueBlockers, this.snapshot.meta.blockers)) return undefined;
    metricEvents.emit(
      'blockers',
      blockers.flatMap((entry) => entry.blockers),
    );
    if (blockers.length < PER_DECISION) pacer.sent();
    return { queueBlockers, blockers };
  }

  /** `asking` means that the guards have yet to say whether they hold the queue. */
  private selectionInput(): SelectionInput & { asking: boolean } {
    const { guards } = this.parts;
    const { snapshot } = this;
    const holds = this.hear(guards.holdQueue(snapshot.open.some(isQueued), { withCalendar: false }));
    const view = viewWith(this.context, snapshot.meta.shortfalls);
    const change = nextCalendarChange(view);
    if (change !== undefined) this.wakeBy(monotonicAt(Math.min(change, view.now + CALENDAR_HOLDS_FOR)));
    return {
      ...view,
      ...snapshot,
      asking: holds === 'asking',
      holds: holds === 'asking' ? [] : holds,
      admit: ({ reason }, { name, addresses }) =>
        holds === 'asking' ? holds : this.hear(guards.holdNode({ node: name, addresses, reason })),
    };
  }

  /** Has the loop look again when a guard's answer comes in or goes stale. */
  private hear(answers: Answer[]): Blocker[] | 'asking' {
    for (const { again, asking } of answers) {
      this.wakeBy(again);
      if (!asking || this.asking.has(asking)) continue;
      this.asking.add(asking);
      void asking.then(this.wakeup.ring);
    }
    return verdictOf(answers);
  }
}
