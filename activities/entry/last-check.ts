import { againIfAhead } from '../../contract/failures.js';
import { recordQuery, type EntryLookup } from '../../contract/messages.js';
import { isFirstRun, type RebootResult, type Run } from '../../policy/boot/command-run.js';
import type { Node } from '../../policy/cluster/node.js';
import type { Pod } from '../../policy/cluster/pod.js';
import { interruptionOf, needsUpdate, ownMark, type Attempt } from '../../policy/drain/attempt.js';
import { drainBlockers } from '../../policy/drain/node-blockers.js';
import { remainingPods } from '../../policy/drain/remaining.js';
import { pastTimeLimit, type TimedDrain } from '../../policy/drain/time-limit.js';
import type { Fence } from '../../policy/marks/marks.js';
import type { Cancel } from '../../policy/queue/entry-protocol.js';
import { entryName } from '../../policy/queue/entry.js';
import { stateFor } from '../../policy/queue/stops.js';
import { closedSinceUpdate, downSinceUpdate } from '../../policy/update/before-reboot.js';
import { clusterViewOf, type WorkerContext } from '../context.js';
import { readNodeView, type NodeView } from '../kube/nodes.js';
import { entryHandle } from '../queue/entry-workflows.js';
import { cancelled, quorumBlocker, refusalIn, slotProblem } from './permission.js';
import type { Step } from './step.js';
import { Volumes } from './volumes.js';

/** What Temporal says just before a command. */
export interface Permission {
  lookup: EntryLookup;
  cancel: Cancel | undefined;
}

/** A cancel may have been sent to the queue or to the entry. A query sees every signal accepted before it. */
export async function checkPermission(context: WorkerContext, { spec }: Attempt): Promise<Permission> {
  const { reader, temporal } = context;
  const entry = entryHandle(context, spec);
  const [lookup, record] = await Promise.all([
    reader.lookUp(entryName(spec)),
    temporal.withDeadline(Date.now() + 10_000, () => againIfAhead(() => entry.query(recordQuery))),
  ]);
  return { lookup, cancel: lookup.entry?.cancel ?? record.cancel };
}

/** The node, its pods and the queue, just before a command. */
export type LiveLook = NodeView & Permission;

export async function lookLive(context: WorkerContext, { attempt, signal }: Step): Promise<LiveLook> {
  const [view, permission] = await Promise.all([
    readNodeView(context.api, attempt.spec.node, signal),
    checkPermission(context, attempt),
  ]);
  return { ...view, ...permission };
}

interface Facts {
  view: NodeView;
  permission: Permission;
  run: Run;
  /** The fence of the run before this one. */
  before: Fence | undefined;
}

/** Why the reboot command must not run now, if it must not. */
export async function objectionToRun(
  context: WorkerContext,
  step: Step,
  { view, permission, run, before }: Facts,
): Promise<RebootResult | undefined> {
  const look = { ...view, ...permission };
  if (!isFirstRun(run)) return objectionToRerun(context, step, look, run, before);
  const objection = await objectionToStart(context, step, look, run.drain);
  // The worker that drained the node may have had older settings.
  const isEarly = !objection && needsUpdate(step.attempt, context.settings);
  return isEarly ? { kind: 'notEmpty', why: 'hooks.update has yet to run' } : objection;
}

/** Why a drained node must not get its update or its reboot command for the first time, if it must not. */
export async function objectionToStart(
  context: WorkerContext,
  { attempt, signal }: Step,
  { node, pods, lookup, cancel }: LiveLook,
  drain: TimedDrain | undefined,
): Promise<RebootResult | undefined> {
  const view = clusterViewOf(context);
  const interruption =
    refusalIn(lookup, attempt) ??
    (cancel && cancelled(cancel)) ??
    interruptionOf(attempt, { node, pods }, view, { cordoned: true });
  if (interruption || !node) return interruption;
  const blocker =
    pastTimeLimit(node, view, drain) ??
    downSinceUpdate(attempt.spec, node) ??
    closedSinceUpdate(attempt.spec, node, pods, view) ??
    (await quorumBlocker(context, node, signal));
  if (blocker) return { kind: 'failed', cause: [blocker] };
  const why = await notEmpty(context, node, pods, signal);
  return why === undefined ? undefined : { kind: 'notEmpty', why };
}

/** What a drained node does when its first fence was `refused`, or an admission webhook failed it. */
export const unwritableFence = ({ name }: Node, why: string, refused: boolean): RebootResult =>
  // What refuses one fence will refuse them all, and each node would be drained for nothing.
  refused
    ? { kind: 'yielded', why: `${name} was not rebooted: ${why}`, halt: true }
    : { kind: 'notEmpty', why, unwritable: true };

async function objectionToRerun(
  context: WorkerContext,
  step: Step,
  look: LiveLook,
  run: Run,
  before: Fence | undefined,
): Promise<RebootResult | undefined> {
  const { attempt } = step;
  const { node, lookup, cancel } = look;
  const automatic = run.run > 0;
  const declined = (why: string, later = false): RebootResult => ({ kind: 'declined', why, later });
  if (slotProblem(lookup, attempt) ?? lookup.entry?.retry !== run.retry)
    return declined('the queue no longer asks for it');
  if (cancel && (automatic || cancel.force)) return declined('the entry was cancelled');
  if (lookup.paused ?? (automatic && stateFor(lookup, lookup.entry ?? attempt.spec) === 'halted'))
    return declined('the queue is paused or halted', automatic);
  // Nothing has asked the windows and freezes since the cordon, and the entry is about to be found overdue.
  const { timeout, soak } = context.settings.boot;
  if (automatic && Math.abs(context.clock.now() - run.since) > timeout + soak)
    return declined('boot.timeout has passed since the first run');
  if (node && automatic && (node.bootID !== before?.bootID || node.readiness !== before.readiness)) {
    return declined('the node has gone down or rebooted since the first run');
  }
  const why = await objectionToNode(context, step, look);
  return why === undefined ? undefined : declined(why);
}

/** What about the node itself forbids a command to be run again, if anything. */
export async function objectionToNode(
  context: WorkerContext,
  { attempt, signal }: Step,
  { node, pods }: NodeView,
): Promise<string | undefined> {
  if (!node) return 'the node is not in the cluster';
  if (!node.unschedulable || !ownMark(node, context.queue, attempt))
    return 'the node is no longer cordoned by the queue';
  return (
    drainBlockers(node, pods, clusterViewOf(context))[0]?.message ??
    (await quorumBlocker(context, node, signal))?.message ??
    (await notEmpty(context, node, pods, signal))
  );
}

/** What still keeps a drained node from being empty, if anything. */
export async function notEmpty(
  { api, clock, settings }: WorkerContext,
  node: Node,
  pods: Pod[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const { leaving, staying } = remainingPods(node, pods, settings, clock.now());
  if (leaving[0]) return `pod ${leaving[0].key} is on the node`;
  return (await new Volumes(api, signal).blockers(node, staying))[0]?.message;
}
