import type { Blocker } from '../../policy/blocker.js';
import { cordonBlocker, recordonPatch } from '../../policy/boot/recordon.js';
import type { Node } from '../../policy/cluster/node.js';
import { ownMark } from '../../policy/drain/attempt.js';
import { cordonPatch, type NodePatch } from '../../policy/marks/patches.js';
import { messageOf } from '../../values/errors.js';
import { entryName } from '../../policy/queue/entry.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import { eventReason } from '../kube/events.js';
import { patchNode } from '../kube/nodes.js';
import { slotProblem } from './permission.js';
import type { Step } from './step.js';

const RETRY = 5000;

/**
 * Runs `wait`, and meanwhile cordons the node again if someone uncordons it, as NVIDIA's driver does when it
 * starts. This goes on beside the wait, since one boot check can take minutes. The step that `wait` is given adds
 * the state of the cordon to whatever it waits for.
 */
export async function keepCordoned<T>(
  context: WorkerContext,
  step: Step,
  wait: (step: Step) => Promise<T>,
): Promise<T> {
  const { cache, queue } = context;
  const ended = new AbortController();
  const signal = AbortSignal.any([step.signal, ended.signal]);
  const name = step.attempt.spec.node;
  using wakeup = cache.wakeOn(({ kind, node }) => kind === 'all' || (kind === 'node' && node === name));

  let awaited: readonly Blocker[] = [];
  const waitFor = (blockers: readonly Blocker[]): void => {
    awaited = blockers;
    const { node } = step.cached();
    const cordon = node && cordonBlocker(node, ownMark(node, queue, step.attempt));
    // The first blocker is the one that `list` shows, and a node that takes pods matters more.
    step.waitFor(!cordon ? blockers : node.unschedulable ? [...blockers, cordon] : [cordon, ...blockers]);
  };

  const keep = async (): Promise<void> => {
    for (let again: number | undefined; ; await wakeup.wait(signal, again)) {
      const { node } = step.cached();
      if (awaited.length > 0 || node?.unschedulable === false) waitFor(awaited);
      try {
        if (node) await cordonAgain(context, step, node);
        again = undefined;
      } catch (error) {
        signal.throwIfAborted();
        step.log.warn(`could not cordon the node again: ${messageOf(error)}`);
        again = monotonic() + RETRY;
      }
    }
  };
  // It ends only by its signal. A patch that is still on its way is conditional, so it cannot undo a release.
  keep().catch(() => {});
  return await wait({ ...step, waitFor }).finally(() => ended.abort());
}

async function cordonAgain({ api, queue, reader }: WorkerContext, step: Step, node: Node): Promise<void> {
  const mark = ownMark(node, queue, step.attempt);
  const patch = mark && recordonPatch(node, mark);
  if (!patch || slotProblem(await reader.lookUp(entryName(step.attempt.spec)), step.attempt)) return;
  if (!(await patchNode(api, node, patch, step.signal))) return;
  const message = `Someone uncordoned the node before it was back from its ${step.attempt.spec.action}, so it is cordoned again`;
  step.log.warn(message);
  step.event('Warning', eventReason(step.attempt.spec.action, 'CordonedAgain'), message);
}

/** A forced cancel takes the mark off without waiting for the entry's activity to stop, and the mark must stay off. */
export async function mayMark(reader: WorkerContext['reader'], attempt: Step['attempt']): Promise<boolean> {
  const lookup = await reader.lookUp(entryName(attempt.spec));
  return !slotProblem(lookup, attempt) && !lookup.entry?.cancel?.force;
}

/**
 * A node that registers anew has lost its cordon, and would take pods before it has passed its checks. `fence` puts
 * back the fence that it had. Returns false if the node had changed, so that it must be tried again.
 */
export async function markAgain(
  { api, queue, reader }: WorkerContext,
  { attempt, signal }: Step,
  node: Node,
  fence: NodePatch = {},
): Promise<boolean> {
  if (!(await mayMark(reader, attempt))) return true;
  const cordon = cordonPatch(node, queue, attempt.spec, attempt.number);
  const annotations = { ...cordon.annotations, ...fence.annotations };
  return (await patchNode(api, node, { ...cordon, annotations }, signal)) !== undefined;
}
