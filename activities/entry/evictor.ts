import type { Blocker } from '../../policy/blocker.js';
import type { Budget } from '../../policy/cluster/budget.js';
import type { Pod } from '../../policy/cluster/pod.js';
import { budgetBlocker, needsOf } from '../../policy/drain/budgets.js';
import { treatmentOf } from '../../policy/drain/treatment.js';
import { sceneOf, type WorkerContext } from '../context.js';
import { evict, type EvictionResult } from './evict.js';
import type { Step } from './step.js';

const FIRST_RETRY = 250;
const LAST_RETRY = 5000;
/** An owner whose pods tolerate the cordon may send this many more than it had, before the drain gives up. */
const RETURNS = 2;

interface Progress {
  tries: number;
  sending?: Promise<void>;
  last?: EvictionResult;
  retryAt: number;
}

const ownerOf = ({ owner, namespace }: Pod): string | undefined =>
  owner && `${owner.kind} ${namespace}/${owner.name}`;

/** Gets a node's pods evicted: all at once, but never asking a budget for more than it has. */
export class Evictor {
  /** Whether a pod was evicted, or may have been. */
  evicted = false;
  private readonly pods = new Map<string, Progress>();
  /** By budget: how many evictions have been sent against the version of it that the cache holds. */
  private readonly charged = new Map<string, { version: string; count: number }>();
  /** By owner: how many more of its pods may turn up. */
  private returnsLeft: Map<string, number> | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly step: Step,
  ) {}

  /** Names an owner that keeps sending pods to the cordoned node. Call it with each new list of leaving pods. */
  returning(leaving: readonly Pod[]): Blocker | undefined {
    const first = !this.returnsLeft;
    const returnsLeft = (this.returnsLeft ??= new Map<string, number>());
    for (const pod of leaving) {
      if (this.pods.has(pod.uid)) continue;
      const owner = ownerOf(pod);
      const left = (returnsLeft.get(owner ?? '') ?? RETURNS) + (first ? 1 : -1);
      if (owner && left < 0) {
        const message = `the pods of ${owner} keep coming back to the node, as they tolerate its cordon`;
        const remedy = 'Remove that toleration, or let them stay with `drain.ignorePods`.';
        return { kind: 'ReturningPod', object: owner.replace(/^\S+ /, ''), message, remedy };
      }
      if (owner) returnsLeft.set(owner, left);
      // A pod that only the cache has shown is read before it is evicted, as on a retry.
      this.pods.set(pod.uid, { tries: first ? 0 : 1, retryAt: 0 });
    }
    return undefined;
  }

  /** Sends the evictions that are due, and says what each pod waits for, the gravest first. */
  advance(leaving: readonly Pod[]): { blockers: Blocker[]; again: number } {
    const held: Blocker[] = [];
    const going: Blocker[] = [];
    let again = Infinity;
    for (const pod of leaving) {
      const progress = this.pods.get(pod.uid);
      const done = progress?.last?.kind === 'evicted' || progress?.last?.kind === 'leaving';
      if (!progress || done || treatmentOf(pod, this.context.settings) !== 'evict') {
        const remedy = 'If it stays so, look at its finalizers and at the kubelet.';
        going.push({
          kind: 'Pod',
          object: pod.key,
          message: `pod ${pod.key} is ${pod.stopping ? 'stopping' : 'terminating'}`,
          remedy,
        });
        continue;
      }
      const scene = sceneOf(this.context);
      const budget = [...needsOf([pod], scene).values()][0]?.budget;
      if (progress.retryAt > scene.now) again = Math.min(again, progress.retryAt);
      else if (!progress.sending && this.charge(budget)) this.send(pod, progress, budget);

      const { last } = progress;
      if (last?.kind !== 'later' && budget && budget.allowed <= 0) held.push(budgetBlocker(budget, scene));
      else if (last && 'message' in last) held.push(refused(pod, last.message));
      else going.push({ kind: 'Pod', object: pod.key, message: `pod ${pod.key} is about to be evicted` });
    }
    return { blockers: [...held, ...going], again };
  }

  /** Resolves when no eviction is on its way. */
  async settle(): Promise<void> {
    await Promise.all([...this.pods.values()].flatMap(({ sending }) => sending ?? []));
  }

  /** A closed budget is still asked once, since some operators act on seeing an eviction. */
  private charge(budget: Budget | undefined): boolean {
    if (!budget) return true;
    const before = this.charged.get(budget.key);
    const count = before?.version === budget.resourceVersion ? before.count : 0;
    if (before && count >= budget.allowed) return false;
    this.charged.set(budget.key, { version: budget.resourceVersion, count: count + 1 });
    return true;
  }

  private send(pod: Pod, progress: Progress, budget: Budget | undefined): void {
    const { step } = this;
    progress.sending = evict(this.context, step, pod, { recheck: progress.tries++ > 0 })
      .catch((): EvictionResult => ({ kind: 'later', message: 'the request was cut short', uncertain: true }))
      .then((last) => {
        this.evicted ||= last.kind === 'evicted' || (last.kind === 'later' && Boolean(last.uncertain));
        if (last.kind === 'evicted') step.log.debug({ pod: pod.key }, 'evicted a pod');
        if (budget && last.kind !== 'evicted' && last.kind !== 'budget') this.refund(budget);
        const pause = Math.min(LAST_RETRY, FIRST_RETRY * 2 ** (progress.tries - 1));
        // A refusal by a budget that the cache knows waits for that budget to change, and needs no timer.
        const delay = last.kind === 'later' ? Math.max(pause, last.retryAfter ?? 0) : budget ? 0 : pause;
        Object.assign(progress, { last, retryAt: Date.now() + delay, sending: undefined });
        step.wakeup.ring();
      });
  }

  private refund({ key, resourceVersion, allowed }: Budget): void {
    const charged = this.charged.get(key);
    if (charged?.version !== resourceVersion) return;
    if (allowed <= 0) this.charged.delete(key);
    else charged.count--;
  }
}

const refused = ({ key }: Pod, message: string): Blocker => ({
  kind: 'Eviction',
  object: key,
  message: `the eviction of pod ${key} was refused: ${message}`,
  remedy: 'It is tried again until `drain.timeout`.',
});
