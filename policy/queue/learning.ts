// What the queue remembers of past attempts, for selection and for forecasts.
import type { Blocker } from '../blocker.js';
import type { AttemptResult, Progress } from './entry-protocol.js';
import { isOverdue, type Entry } from './entry.js';
import { noteFreeSlot } from './pace.js';
import type { QueueMeta } from './queue-meta.js';
import type { QueueState } from './queue-state.js';

const MAX_SAMPLES = 30;
const MAX_BUDGET_USES = 10;
const MAX_REMEMBERED_BUDGETS = 200;

export function learnFromFailure(meta: QueueMeta, node: string, cause: readonly Blocker[]): void {
  const closed = cause.flatMap(({ kind, object }) => (kind === 'DisruptionBudget' ? object : []));
  // A budget is not to blame while another pod is in the way, since some open only when the others have left.
  if (closed.length === 0 || cause.some(({ kind }) => kind !== 'DisruptionBudget' && kind !== 'Eviction'))
    return;
  meta.stuckBudgets = [
    ...(meta.stuckBudgets ?? []).filter(({ budget }) => !closed.includes(budget)),
    ...closed.map((budget) => ({ budget, node })),
  ].slice(-MAX_REMEMBERED_BUDGETS);
}

/** Each pool has its own hooks, so an update proves nothing for another pool. */
export const updateKey = (request: string, pool = ''): string => `${request}/${pool}`;

/** To be called while the entry still has its slot. */
export function learnFromReboot(
  { meta, now }: QueueState,
  entry: Entry,
  { since: rebootingSince, update }: Progress,
  { bootID, watchFor, unrecovered }: Extract<AttemptResult, { kind: 'done' }>,
): void {
  const { budgets = [], scope, firstUpdate } = entry.slot ?? {};
  // A canary that came back only after a repair has failed: the next node would hang too.
  const canary = entry.neededRepair ? undefined : entry.slot?.canary;
  if (firstUpdate !== undefined && update?.state === 'done' && !entry.neededRepair)
    meta.provenUpdates = [...new Set([...(meta.provenUpdates ?? []), firstUpdate])];
  if (budgets.length > 0) {
    const use = { node: entry.node, budgets, startedAt: entry.since, endedAt: now() };
    meta.budgetUses = [...(meta.budgetUses ?? []), use].slice(-MAX_BUDGET_USES);
    meta.slowBudgets = [
      ...(meta.slowBudgets ?? []).filter((key) => !budgets.includes(key)),
      ...budgets.filter((key) => unrecovered.includes(key)),
    ].slice(-MAX_REMEMBERED_BUDGETS);
  }
  meta.stuckBudgets &&= meta.stuckBudgets.filter(
    ({ budget, node }) => node !== entry.node && !budgets.includes(budget),
  );
  if (watchFor > 0 || canary !== undefined) entry.watch = { bootID, until: now() + watchFor, canary, scope };
  noteFreeSlot(meta, now());
  const sample = {
    draining: Math.max(0, rebootingSince - entry.since),
    rebooting: Math.max(0, now() - rebootingSince),
  };
  if (!isOverdue(entry) && entry.retry === 0) meta.samples = [...meta.samples, sample].slice(-MAX_SAMPLES);
}
