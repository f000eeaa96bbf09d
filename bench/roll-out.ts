import { entryWorkflowId } from '../contract/names.js';
import type { Plan } from '../contract/plan.js';
import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import type { Moment } from '../sandbox/witness/witness.js';
import { median } from '../values/median.js';
import { kubectlScript } from './kubectl-script.js';
import { Rig } from './rig.js';
import { nodesOf, startApps, type Shape } from './shapes.js';

export type Driver = 'rebootq' | 'kubectl';

/** What one roll-out took, by the witness and the API server's audit log. */
export interface RollOut {
  /** From the start of the operator's command until the last node is uncordoned. */
  ms: number;
  movesPerPod: number;
  refusedEvictions: number;
  requests: number;
  longestBelowFullMs: number;
  /** The median time from one node's uncordon to the cordon of the one that takes its slot. */
  handOverMs: number;
  /** Only for rebootq, and the forecast only once the queue has learned its durations. */
  forecastMs?: number;
  activitiesPerEntry?: number;
}

/** Rolls a new fleet of this shape once. The queue remembers the durations of its earlier roll-outs. */
export async function rollOut(
  sandbox: Sandbox,
  queue: string,
  shape: Shape,
  driver: Driver,
  seed: number,
): Promise<RollOut> {
  const machines = { lingerMs: 0, bootMs: shape.bootMs };
  const rig = await Rig.start(sandbox, queue, { nodes: nodesOf(shape), machines });
  try {
    const { witness } = rig.fleet;
    await startApps(rig.fleet, shape, seed);
    const { run, forecastMs } = await prepare(rig, shape, driver);
    const audit = rig.audit.fromNow();
    const ms = await rig.time(run, shape.slots);

    const requests = await audit.read();
    const apps = [...witness.apps.records().values()];
    return {
      ms,
      movesPerPod: witness.apps.movesPerPod(),
      refusedEvictions: requests.filter(({ resource, code }) => resource === 'pods/eviction' && code === 429)
        .length,
      requests: requests.length,
      longestBelowFullMs: Math.max(...apps.map((app) => app.longestBelowFullMs)),
      handOverMs: median(handOvers(witness.timeline, shape.slots)),
      forecastMs,
      activitiesPerEntry: driver === 'rebootq' ? await activitiesPerEntry(rig) : undefined,
    };
  } finally {
    await rig.close();
  }
}

async function prepare(
  rig: Rig,
  { slots }: Shape,
  driver: Driver,
): Promise<{ run: () => Promise<unknown>; forecastMs?: number }> {
  if (driver === 'kubectl') return { run: await kubectlScript(rig.fleet, rig.env, slots) };
  // Room and default budgets are on by default. Every budget of a shape allows a disruption, so no pod needs its surge.
  await rig.startWorker(slots, { surge: true });
  const { json: plan } = await rig.cli<Plan>('plan', '--all');
  return { run: () => rig.cli('add', '--all', '--wait'), forecastMs: learnedForecast(plan) };
}

/** In milliseconds, unless the plan rests on default durations. */
export const learnedForecast = (plan: Pick<Plan, 'learnedFrom' | 'estimatedSeconds'>): number | undefined =>
  plan.learnedFrom > 0 ? plan.estimatedSeconds * 1000 : undefined;

function handOvers(timeline: readonly Moment[], slots: number): number[] {
  const times = (step: number): number[] =>
    timeline
      .filter(({ out }, i) => out.length - (timeline[i - 1]?.out.length ?? 0) === step)
      .map(({ at }) => at);
  const ends = times(-1);
  return times(1)
    .slice(slots)
    .map((at, i) => at - (ends[i] ?? NaN));
}

async function activitiesPerEntry({ temporal, queue, nodes }: Rig): Promise<number> {
  let activities = 0;
  for (const node of nodes) {
    const { events } = await temporal.workflow.getHandle(entryWorkflowId(queue, node)).fetchHistory();
    activities += events?.filter((event) => event.activityTaskScheduledEventAttributes).length ?? 0;
  }
  return activities / nodes.length;
}
