import { notSurged, surgeJudge } from '../apps/surge.js';
import { condense } from '../blocker.js';
import { awaitsOperator, budgetBlocker, closedBudgets, needsEveryPod, needsOf } from '../drain/budgets.js';
import { isCordonedByOthers } from '../drain/cordoned-by-others.js';
import { drainBlockers } from '../drain/node-blockers.js';
import { holdersOf } from '../owners/holders.js';
import { disjointWindows } from '../owners/windows.js';
import { isStuck } from '../queue/queue-meta.js';
import { about, type Finding, type WarningCheck } from './warning.js';

/** What will not pass by itself, and the budgets that only their operators can open. */
export const neverDrains: WarningCheck = (view, meta) => {
  const whyNoSurge = surgeJudge(view);
  return ({ node, pods, settings, asked }) => {
    const held = pods.filter((pod) => view.cluster.budgetsOf(pod).some(needsEveryPod));
    const closed = closedBudgets(needsOf(notSurged(held, view, whyNoSurge), view)).filter(needsEveryPod);
    const disjoint =
      !asked.urgent && disjointWindows(holdersOf(node, pods, view.cluster), { settings, now: view.now });
    const never = [
      ...drainBlockers(node, pods, view, asked).filter(
        ({ kind }) => kind === 'MultipleBudgets' || kind === 'NoBootID',
      ),
      ...(disjoint ? [disjoint] : []),
      ...closed.filter((budget) => !awaitsOperator(budget)).map((budget) => budgetBlocker(budget, view)),
    ];
    const operated = closed.filter(awaitsOperator).map(({ key }) => key);
    return [
      ...condense(never).map(({ object, message, remedy }): Finding => ({
        kind: 'NeverDrains',
        object,
        message: `it can never drain: ${message}`,
        remedy,
      })),
      ...about(
        'NeverDrains',
        operated.filter((key) => isStuck(meta, key)),
        (some) => `it may never drain: the operator of budget ${some} did not open it at the last try`,
        "Read that operator's log. If it is only slow, raise `drain.probeTimeout`.",
      ),
      ...about(
        'OperatorBudget',
        operated.filter((key) => !isStuck(meta, key)),
        (some) => `budget ${some} allows no disruption now, but its operator may open it for the drain`,
        'Nothing to do, unless the drain then fails on that budget.',
      ),
    ];
  };
};

export const cordonedByOthers: WarningCheck =
  ({ queue, settings }) =>
  ({ node }) =>
    about(
      'CordonedByOthers',
      isCordonedByOthers(node, queue) ? [node.name] : [],
      () => 'someone else has cordoned it, and may be working on it',
      settings.gates.cordonedByOthers
        ? 'It waits until it is uncordoned, as `gates.cordonedByOthers` is on.'
        : 'It will be rebooted all the same. Hold it with `rebootq/hold`, or turn on `gates.cordonedByOthers`.',
    );
