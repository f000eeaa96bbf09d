import { printTable, seconds, type Verdict } from './figures.js';
import { stillVerdict } from './stillness.js';
import type { NodeCost } from './node-cost.js';
import { BLOCKED_MS, PODS_PER_NODE, scaleRun, SLOTS, type ScaleRun } from './scale-run.js';

const ROWS: Record<string, (run: ScaleRun) => string> = {
  'Worker ready': (run) => seconds(run.workerReady),
  'add --all': (run) => seconds(run.add),
  'First cordon': (run) => seconds(run.firstCordon),
  'list, while workflows start': (run) => seconds(run.listWhileStarting),
  'Every workflow started': (run) => seconds(run.allStarted),
  list: (run) => seconds(run.list),
  plan: (run) => seconds(run.plan),
  "Worker's peak memory": (run) => `${Math.round(run.peakRssMb)} MB`,
  [`Blocked for ${seconds(BLOCKED_MS, 0)}`]: ({ blocked }) =>
    `${blocked.requests} requests, ${blocked.events} events`,
};

const COSTS: Record<keyof NodeCost, string> = {
  ms: 'Time, ms',
  workerCpuMs: "Worker's CPU, ms",
  temporalCpuMs: "Temporal's CPU, ms",
  kubernetesCpuMs: "API server's and etcd's CPU, ms",
  requests: 'API requests',
  podLists: "Of those, lists of the node's pods",
  podListMs: 'One such list alone, ms',
};

const LISTS = { live: 'pod lists as served here', cached: 'pod lists from the watch cache' };

function within(measure: string, ms: number, most: number): Verdict {
  return [measure, seconds(most, 0), seconds(ms), ms <= most];
}

/** Measures a cluster of `nodes`, and one a tenth of its size. */
export async function scale(nodes: number): Promise<Verdict[]> {
  const small = await scaleRun(Math.max(Math.round(nodes / 10), 3 * SLOTS));
  const large = await scaleRun(Math.max(nodes, 3 * SLOTS));
  const sizes = [`${small.nodes} nodes`, `${large.nodes} nodes`];
  printTable(`scale: ${PODS_PER_NODE} pods on each node, 101 budgets, ${SLOTS} slots`, [
    ['Measure', ...sizes],
    ...Object.entries(ROWS).map(([name, show]) => [name, show(small), show(large)]),
  ]);
  const costs = (['live', 'cached'] as const).map((lists): Verdict => {
    const growth = (field: keyof NodeCost): number => large[lists][field] / small[lists][field];
    printTable(`Cost per node, with ${LISTS[lists]}`, [
      ['Measure', ...sizes, 'Growth'],
      ...(Object.keys(COSTS) as (keyof NodeCost)[]).map((field) => [
        COSTS[field],
        ...[small, large].map((run) => run[lists][field].toFixed(1)),
        `${growth(field).toFixed(2)}×`,
      ]),
    ]);
    const measure = `Time per node, ${small.nodes} to ${large.nodes}, ${LISTS[lists]}`;
    return [measure, 'within 2×', `${growth('ms').toFixed(2)}×`, growth('ms') <= 2];
  });
  const { add, firstCordon, peakRssMb: memory } = large;
  const pods = large.nodes * PODS_PER_NODE;
  return [
    within(`add --all of ${large.nodes} nodes, and the first cordon`, Math.max(add, firstCordon), 15_000),
    within(`list of ${large.nodes} entries`, large.list, 2000),
    within('The same while workflows start', large.listWhileStarting, 10_000),
    [`Worker's memory with ${pods} pods`, '1000 MB', `${Math.round(memory)} MB`, memory <= 1000],
    stillVerdict(`A blocked queue of ${large.nodes} entries`, large.blocked, BLOCKED_MS),
    ...costs,
  ];
}
