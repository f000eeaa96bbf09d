import type { Blocker } from '../../policy/blocker.js';
import type { Daemon } from '../../policy/boot/daemons.js';
import { recordonPatch } from '../../policy/boot/recordon.js';
import type { Node } from '../../policy/cluster/node.js';
import { ownMark } from '../../policy/drain/attempt.js';
import { MARK } from '../../policy/marks/marks.js';
import {
  awaitedAfterPark,
  notReadyToReturn,
  parkedBlockers,
  parkedState,
  parkPatch,
  type Parked,
} from '../../policy/park.js';
import { monotonic } from '../clock.js';
import type { WorkerContext } from '../context.js';
import { daemonSetGuard } from '../guards/daemon-sets.js';
import type { Wait } from '../guards/guard.js';
import { patchNode, readNode, readNodeView } from '../kube/nodes.js';
import { BootWatch } from './boot-watch.js';
import { keepCordoned, markAgain, mayMark } from './keep-cordoned.js';
import type { Step } from './step.js';

/** How soon to look again after an edit, or after a live read that the cache has yet to agree with. */
const CATCH_UP = 1000;

/** Records on the node that it is parked, so that it stays so even if Temporal forgets it. */
export async function park(
  context: WorkerContext,
  step: Step,
  daemons: Daemon[],
): Promise<{ parked: Parked; blockers: Blocker[] }> {
  const { api, queue, settings, clock } = context;
  const { attempt, signal } = step;
  for (;;) {
    const { node, pods } = await readNodeView(api, attempt.spec.node, signal);
    if (!node) return { parked: { since: clock.now(), daemons: [], unready: [] }, blockers: [] };
    const parked =
      ownMark(node, queue, attempt)?.parked ?? parkedState({ node, pods }, daemons, settings, clock.now());
    if (!(await editParked(context, step, node, { parked, returning: false })))
      return { parked, blockers: parkedBlockers({ node, pods }, attempt.spec, settings) };
  }
}

/** Returns when the node is cordoned and marked, even if it has registered anew, with what an operator should know. */
export function keepParked(context: WorkerContext, outer: Step, parked: Parked): Promise<Blocker[]> {
  return keepCordoned(context, outer, async (step) => {
    for (;;) {
      const view = step.cached();
      const edited = view.node && (await editParked(context, step, view.node, { parked, returning: false }));
      step.waitFor(parkedBlockers(view, step.attempt.spec, context.settings));
      const mark = view.node && ownMark(view.node, context.queue, step.attempt);
      const needsCordon = view.node && mark && recordonPatch(view.node, mark);
      if (!edited && !needsCordon && context.cache.live) return step.blockers();
      await step.wakeup.wait(step.signal, monotonic() + CATCH_UP);
    }
  });
}

/** Returns when the node is Ready, is rid of the queue's out-of-service taint, and has its DaemonSets back. */
export function unpark(context: WorkerContext, outer: Step, parked: Parked): Promise<{ kind: 'ready' }> {
  return keepCordoned(context, outer, async (step) => {
    const { spec } = step.attempt;
    const fence = awaitedAfterPark(spec, parked);
    // With no boot ID to compare, no container is taken to be from before a boot.
    const watch = new BootWatch(context, { ...fence, bootID: '' }, step.signal);
    const daemonSets = daemonSetGuard(context)?.afterBoot?.(step, fence, watch);
    for (;;) {
      const { node, pods } = step.cached();
      const edited = node && (await editParked(context, step, node, { parked, returning: true }));
      const notReady = notReadyToReturn(spec.node, node);
      let wait: Wait | undefined = {
        blockers: notReady ? [notReady] : [],
        again: edited ? monotonic() + CATCH_UP : Infinity,
      };
      if (node?.ready && !edited && context.cache.live) {
        await watch.see(node, pods);
        wait = await daemonSets?.(node);
        if (!wait && (await readNode(context.api, spec.node, step.signal))?.readiness === node.readiness)
          return { kind: 'ready' };
      }
      step.waitFor(wait?.blockers ?? []);
      await step.wakeup.wait(step.signal, wait ? wait.again : monotonic() + CATCH_UP);
    }
  });
}

/** Makes the next edit that the node needs. Returns whether it needed one, and so must be looked at again. */
async function editParked(
  context: WorkerContext,
  step: Step,
  node: Node,
  state: Parameters<typeof parkPatch>[3],
): Promise<boolean> {
  const { api, queue, reader } = context;
  const { attempt, signal } = step;
  const mark = ownMark(node, queue, attempt);
  const patch = mark && parkPatch(node, mark, attempt.spec, state);
  if (!patch && MARK in node.annotations) return false;
  if (!(await mayMark(reader, attempt))) return false;
  if (!patch) return markAgain(context, step, node).then(() => true);
  const edited = await patchNode(api, node, patch, signal);
  if (edited && !mark.parked) step.event('Normal', 'Parked', `Parked until \`rebootq unpark ${node.name}\``);
  if (edited && patch.spec && !state.returning)
    step.event(
      'Warning',
      'ParkPoweredOff',
      'A person says that the node is powered off, so it is marked as out of service',
    );
  return true;
}
