import type { Blocker } from '../../policy/blocker.js';
import type { Budget } from '../../policy/cluster/budget.js';
import type { Node } from '../../policy/cluster/node.js';
import type { Pod } from '../../policy/cluster/pod.js';
import { budgetBlocker, needsOf } from '../../policy/drain/budgets.js';
import { runningCommands, type RunningCommands } from '../../policy/drain/running-commands.js';
import { treatmentOf } from '../../policy/drain/treatment.js';
import { isWorker, neededWorker } from '../../policy/drain/workers.js';
import { messageOf } from '../../values/errors.js';
import { monotonic } from '../clock.js';
import { clusterViewOf, type WorkerContext } from '../context.js';
import { checkWorker } from './check-worker.js';
import { evict, type EvictionResult } from './evict.js';
import type { Step } from './step.js';

const FIRST_RETRY = 250;
const LAST_RETRY = 5000;
/** A node may have hundreds of pods, and each request may keep an admission webhook busy. */
const AT_ONCE = 20;

interface Progress {
  tries: number;
  sending?: Promise<void>;
  last?: EvictionResult;
  retryAt: number;
}

/** Gets a node's pods evicted: many at once, but never asking an open budget for more than it has. */
export class Evictor {
  /** Whether a pod was evicted, or may have been. */
  evicted = false;
  /** The keys of the budgets that have let a pod go. */
  readonly usedBudgets = new Set<string>();
  private looks = 0;
  private inFlight = 0;
  private readonly pods = new Map<string, Progress>();
  /** By budget: how many evictions have been sent against the version of it that the cache holds. */
  private readonly charged = new Map<string, { version: string; count: number }>();
  /** The nodes whose updates or repair steps keep a worker here. A drain hears only of its own node by itself. */
  private readonly awaited = new Set<string>();
  private unsubscribe: (() => void) | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly step: Step,
  ) {}

  /** Sends the evictions that are due, and says what each pod waits for, the gravest first. */
  advance(node: Node, leaving: readonly Pod[]): { blockers: Blocker[]; again: number } {
    const held: Blocker[] = [];
    const going: Blocker[] = [];
    let again = Infinity;
    // The first list is read live. A pod that only the cache has shown is read before it is evicted, as on a retry.
    const tries = this.looks++ === 0 ? 0 : 1;
    // It takes a look at every node, and most looks of a drain find no pod to evict.
    let running: RunningCommands | undefined;
    this.awaited.clear();
    for (const pod of leaving) {
      const progress = this.pods.get(pod.uid) ?? { tries, retryAt: 0 };
      this.pods.set(pod.uid, progress);
      if (isDone(progress.last) || treatmentOf(pod, this.context.settings) !== 'evict') {
        going.push(stillThere(pod, node));
        continue;
      }
      const view = clusterViewOf(this.context);
      running ??= runningCommands(view.cluster.nodes.values());
      const needed = neededWorker(pod, view, running);
      const subject = running.get(pod.key);
      if (subject !== undefined) this.wakeOnChangeOf(subject);
      if (needed && !progress.sending) {
        held.push(needed);
        continue;
      }
      const budget = [...needsOf([pod], view).values()][0]?.budget;
      if (progress.retryAt > monotonic()) again = Math.min(again, progress.retryAt);
      else if (!progress.sending && this.inFlight < AT_ONCE && this.charge(budget, progress))
        this.send(pod, progress, budget);

      const { last } = progress;
      if (last?.kind !== 'later' && budget && budget.allowed <= 0) held.push(budgetBlocker(budget, view));
      else if (last && 'message' in last) held.push(refused(pod, last));
      else going.push({ kind: 'Pod', object: pod.key, message: `pod ${pod.key} is about to be evicted` });
    }
    return { blockers: [...held, ...going], again };
  }

  /** Whether the pod's eviction is on its way, or has been granted. */
  readonly wasSent = ({ uid }: Pod): boolean => {
    const progress = this.pods.get(uid);
    return progress?.sending !== undefined || isDone(progress?.last);
  };

  /** Ends the evictor's work. Resolves when no eviction is on its way. */
  async settle(): Promise<void> {
    this.unsubscribe?.();
    await Promise.all([...this.pods.values()].flatMap(({ sending }) => sending ?? []));
  }

  private wakeOnChangeOf(name: string): void {
    this.awaited.add(name);
    this.unsubscribe ??= this.context.cache.subscribe(({ kind, node }) => {
      if (kind === 'node' && this.awaited.has(node ?? '')) this.step.wakeup.ring();
    });
  }

  private charge(budget: Budget | undefined, { last }: Progress): boolean {
    if (!budget) return true;
    const before = this.charged.get(budget.key);
    // Some operators move a pod on seeing its eviction, so a budget that this drain did not close is asked about each.
    if (budget.allowed <= 0) return !before && last?.kind !== 'budget';
    const count = before?.version === budget.resourceVersion ? before.count : 0;
    if (count >= budget.allowed) return false;
    this.charged.set(budget.key, { version: budget.resourceVersion, count: count + 1 });
    return true;
  }

  private send(pod: Pod, progress: Progress, budget: Budget | undefined): void {
    const { step } = this;
    this.inFlight++;
    progress.sending = this.ask(pod, progress.tries++ > 0)
      .catch((): EvictionResult => ({ kind: 'later', message: 'the request was cut short', uncertain: true }))
      .then((last) => {
        this.inFlight--;
        if (budget && last.kind === 'evicted') this.usedBudgets.add(budget.key);
        this.evicted ||= last.kind === 'evicted' || (last.kind === 'later' && Boolean(last.uncertain));
        if (last.kind === 'evicted') step.log.debug({ pod: pod.key }, 'evicted a pod');
        if (budget && last.kind !== 'evicted' && last.kind !== 'budget') this.refund(budget);
        const pause = Math.min(LAST_RETRY, FIRST_RETRY * 2 ** (progress.tries - 1));
        // A refusal by a budget that the cache knows waits for that budget to change, and needs no timer.
        const delay = last.kind === 'later' ? Math.max(pause, last.retryAfter ?? 0) : budget ? 0 : pause;
        Object.assign(progress, { last, retryAt: monotonic() + delay, sending: undefined });
        step.wakeup.ring();
      });
  }

  private async ask(pod: Pod, recheck: boolean): Promise<EvictionResult> {
    const { context, step } = this;
    if (isWorker(pod, context.workers)) {
      const message = await checkWorker(context, pod, step.signal).then(
        (blocker) => blocker?.message,
        (error: unknown) => `it is a worker, and could not be checked: ${messageOf(error)}`,
      );
      if (message !== undefined) return { kind: 'later', message };
    }
    return evict(context, step, pod, { recheck });
  }

  private refund({ key, resourceVersion }: Budget): void {
    const charged = this.charged.get(key);
    if (charged?.version === resourceVersion) charged.count--;
  }
}

const isDone = (last: EvictionResult | undefined): boolean =>
  last?.kind === 'evicted' || last?.kind === 'leaving';

const stillThere = ({ key, stopping }: Pod, { ready }: Node): Blocker => ({
  kind: 'Pod',
  object: key,
  message: `pod ${key} is ${stopping ? 'stopping' : 'terminating'}${ready ? '' : ', and the node is not Ready'}`,
  remedy: ready
    ? 'If it stays so past its grace period, look at its finalizers and at the kubelet.'
    : 'The drain goes on without it after `drain.skipTerminatingAfter`.',
});

const refused = (
  { key }: Pod,
  { message, uncertain }: { message: string; uncertain?: boolean },
): Blocker => ({
  kind: 'Eviction',
  object: key,
  message: `the eviction of pod ${key} ${uncertain ? 'got no answer' : 'was refused'}: ${message}`,
  remedy: 'It is tried again until the probe or the drain runs out of time.',
});
