import type { Blocker } from '../../policy/blocker.js';
import { daemonsAmong, type Daemon } from '../../policy/boot/daemons.js';
import type { Node } from '../../policy/cluster/node.js';
import { findFence, interruptionOf, ownMark, type Interruption } from '../../policy/drain/attempt.js';
import { closedBudgetBlockers } from '../../policy/drain/budgets.js';
import { cordonPatch } from '../../policy/marks/patches.js';
import { sceneOf, type WorkerContext } from '../context.js';
import { verdictOf, type Guards } from '../guards/index.js';
import { patchNode, readNodeView } from '../kube/nodes.js';
import { quorumBlocker, refusalIn, slotProblem } from './permit.js';
import type { Step } from './step.js';

export type CordonResult =
  | Interruption
  /** `closed` names the budgets to probe before anything is evicted. */
  | { kind: 'cordoned'; closed: Blocker[]; daemons: Daemon[] };

/** Checks live that the node may start, and cordons it. Made again, it knows its own cordon by the mark. */
export async function cordon(
  context: WorkerContext,
  guards: Guards,
  step: Step,
  suspectSince: number | undefined,
): Promise<CordonResult> {
  const { api, cache, queue, reader, settings } = context;
  const { attempt, signal } = step;
  const { ticket, grant } = attempt;
  let prepared = !guards.all.some((guard) => 'beforeDrain' in guard);
  for (;;) {
    const [view, standing] = await Promise.all([
      readNodeView(api, ticket.node, signal),
      reader.standing(ticket.node),
      cache.confirm(signal),
    ]);
    const noSlot = slotProblem(standing, attempt);
    if (noSlot) return noSlot;
    const since = standing.entry?.status === 'rebooting' ? standing.entry.since : suspectSince;
    const fence = findFence(view.node, queue, attempt, since);
    if (fence) return { kind: 'fenced', fence };
    const interruption =
      refusalIn(standing, attempt) ?? interruptionOf(attempt, view, sceneOf(context), { cordoned: false });
    if (interruption) return interruption;

    const { node, pods } = view;
    if (!node) continue;
    if (ownMark(node, queue, attempt)?.grant !== grant) {
      const objection = await objectionTo(context, guards, step, node);
      if (objection) return objection;
      if (!prepared) {
        const failure = await guards.pass('beforeDrain', step, node);
        if (failure) return { kind: 'failed', cause: [failure] };
        prepared = true;
        continue;
      }
      // Not cancellable: once sent, the patch must have its answer before the node is restored.
      signal.throwIfAborted();
      if (!(await patchNode(api, node, cordonPatch(node, queue, ticket, grant)))) continue;
      step.event(
        'Normal',
        'RebootDraining',
        `Cordoned and draining for a reboot${ticket.reason ? `: ${ticket.reason}` : ''}`,
      );
    }
    const closed = settings.drain.partial ? [] : closedBudgetBlockers(pods, sceneOf(context));
    return { kind: 'cordoned', closed, daemons: daemonsAmong(pods) };
  }
}

/** A grant may be hours old if no worker was running, so windows and gates are asked again. */
async function objectionTo(
  context: WorkerContext,
  guards: Guards,
  step: Step,
  node: Node,
): Promise<Interruption | undefined> {
  const quorum = await quorumBlocker(context, node, step.signal);
  if (quorum) return { kind: 'yielded', why: quorum.message };
  for (const ask of [() => guards.holdNode(step.subject(node)), () => guards.holdQueue(true)]) {
    let verdict = verdictOf(ask());
    for (; verdict === 'asking'; verdict = verdictOf(ask())) {
      for (const { asking } of ask()) void asking?.then(step.wakeup.ring);
      await step.wakeup.wait(step.signal);
    }
    if (verdict[0]) return { kind: 'yielded', why: verdict[0].message };
  }
  return undefined;
}
