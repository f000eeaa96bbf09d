import { PODS_PER_NODE } from '../sandbox/large/layout.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { stillVerdict } from './stillness.js';
import type { NodeCost } from './node-cost.js';
import { BLOCKED_MS, scaleRun, SLOTS, STAGES, type ScaleRun } from './scale-run.js';

const MOST_MB = 700;
/** In a smaller cluster the pods of four nodes might not fit on the others. */
const LEAST_NODES = 30;

const megabytes = (size = NaN): string => `${Math.round(size)} MB`;

const ROWS: Record<string, (run: ScaleRun) => string> = {
  'A pod as the worker gets it': (run) => `${(run.podBytes / 1000).toFixed(1)} kB`,
  'Apps, and budgets': (run) => `${run.apps}, ${run.budgets}`,
  'Worker ready': (run) => seconds(run.workerReady),
  'add --all': (run) => seconds(run.add),
  'First cordon': (run) => seconds(run.firstCordon),
  'list, while workflows start': (run) => seconds(run.listWhileStarting),
  'Every workflow started': (run) => seconds(run.allStarted),
  list: (run) => seconds(run.list),
  plan: (run) => seconds(run.plan),
  ...Object.fromEntries(
    STAGES.map((stage) => [
      `Worker's peak memory after ${stage}`,
      (run: ScaleRun) => megabytes(run.peakRssMb.get(stage)),
    ]),
  ),
  [`Blocked for ${seconds(BLOCKED_MS, 0)}`]: ({ blocked }) =>
    `${blocked.requests} requests, ${blocked.events} events`,
};

const COSTS: Record<keyof NodeCost, string> = {
  ms: 'Time, ms',
  workerCpuMs: "Worker's CPU, ms",
  temporalCpuMs: "Temporal's CPU, ms",
  kubernetesCpuMs: "API server's and etcd's CPU, ms",
  controllersCpuMs: "Controller manager's and scheduler's CPU, ms",
  simulatorCpuMs: "Simulator's, witness's and generator's CPU, ms",
  evictions: 'Pods evicted',
  surges: 'Surges',
  requests: 'API requests',
  podLists: "Of those, lists of the node's pods",
  podListMs: 'One such list alone, ms',
};

function within(measure: string, ms: number, most: number): Verdict {
  return [measure, seconds(most, 0), seconds(ms), ms <= most];
}

/** Measures a cluster of `nodes`, and one a tenth of its size. */
export async function scale(nodes: number): Promise<Verdict[]> {
  const small = await scaleRun(Math.max(Math.round(nodes / 10), LEAST_NODES));
  const large = await scaleRun(Math.max(nodes, LEAST_NODES));
  const sizes = [`${small.nodes} nodes`, `${large.nodes} nodes`];
  printTable(
    `scale: ${PODS_PER_NODE} pods on each node, ${SLOTS} slots, with room, default budgets and surge. ` +
      "The control plane is real, but stores 2 kB of each pod. A generator fills them out in the worker's lists and watches, so the worker's figures are with whole pods, and the control plane's with stored ones.",
    [['Measure', ...sizes], ...Object.entries(ROWS).map(([name, show]) => [name, show(small), show(large)])],
  );
  const growth = (field: keyof NodeCost): number => large.cost[field] / small.cost[field];
  printTable('Cost per node', [
    ['Measure', ...sizes, 'Growth'],
    ...(Object.keys(COSTS) as (keyof NodeCost)[]).map((field) => [
      COSTS[field],
      ...[small, large].map((run) => run.cost[field].toFixed(1)),
      `${growth(field).toFixed(2)}×`,
    ]),
  ]);
  const { add, firstCordon } = large;
  const memory = Math.max(...large.peakRssMb.values());
  const pods = large.nodes * PODS_PER_NODE;
  return [
    within(`add --all of ${large.nodes} nodes, and the first cordon`, Math.max(add, firstCordon), 15_000),
    within(`list of ${large.nodes} entries`, large.list, 2000),
    within('The same while workflows start', large.listWhileStarting, 10_000),
    within(`plan of ${large.nodes} entries`, large.plan, 10_000),
    [`Worker's peak memory with ${pods} pods`, megabytes(MOST_MB), megabytes(memory), memory <= MOST_MB],
    stillVerdict(`A blocked queue of ${large.nodes} entries`, large.blocked, BLOCKED_MS),
    [
      `Time per node, from ${small.nodes} nodes to ${large.nodes}`,
      'within 2×',
      `${growth('ms').toFixed(2)}×`,
      growth('ms') <= 2,
    ],
  ];
}
