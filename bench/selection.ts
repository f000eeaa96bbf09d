// Times selection and `plan` in this process, on the worker's model of the largest cluster.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { forecast } from '../policy/forecast/forecast.js';
import { select } from '../policy/selection/select.js';
import { median } from '../values/median.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { CASES, inputFor, type Case, type Input } from './selection-cases.js';
import { LargeCluster } from './selection-cluster.js';

const SELECT_MS = 250;
/** An activity's heartbeat times out after 5 s. */
const STRETCH_MS = 1000;
/** Of the command's 10 s, the rest is for its start, Temporal, and the reads of Deployments and claims. */
const PLAN_MS = 5000;
const ROUNDS = 5;
/** Pods that are replaced between two selections. */
const CHURN = 500;

const millis = (ms: number): string => `${Math.round(ms)} ms`;
const megabytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MB`;
const range = (times: number[]): string => `${Math.round(median(times))} / ${millis(Math.max(...times))}`;

function timed(work: () => unknown): number {
  const began = performance.now();
  work();
  return performance.now() - began;
}

const heapUsed = (): number => process.memoryUsage().heapUsed;

/** The heap without its garbage. */
function heapHeld(): number {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  return heapUsed();
}

function measureSelection(large: LargeCluster, each: Case) {
  // A copy has none of what earlier cases made the cluster remember.
  large.cluster = large.cluster.copy();
  const free = inputFor(each, large);
  const before = heapHeld();
  let starts: ReturnType<typeof select>['starts'] = [];
  const cold = timed(() => ({ starts } = select(free, { explain: false })));
  const slots = new Map(starts.slice(0, -1).map(({ index, slot }) => [index, slot]));
  const busy = { ...free, open: free.open.map((entry) => ({ ...entry, slot: slots.get(entry.index) })) };
  const rounds = (input: Input, explain: boolean): number[] =>
    Array.from({ length: ROUNDS }, () => (large.churn(CHURN), timed(() => select(input, { explain }))));
  const times = { cold, free: rounds(free, false), busy: rounds(busy, false), explain: rounds(busy, true) };
  return { ...times, starts: starts.length, held: heapHeld() - before };
}

/** A worker lets other work run between two steps of a forecast. */
function measurePlan(input: Input) {
  const steps = forecast(input, input.meta, input.open, input.watched);
  const before = heapHeld();
  const figures = { total: 0, longest: 0, held: 0, peak: 0 };
  for (let done = false, weighAt = 0; !done;) {
    const took = timed(() => (done = steps.next().done ?? false));
    figures.total += took;
    figures.longest = Math.max(figures.longest, took);
    figures.peak = Math.max(figures.peak, heapUsed() - before);
    if (figures.total < weighAt) continue;
    figures.held = Math.max(figures.held, heapHeld() - before);
    weighAt = figures.total + PLAN_MS / 6;
  }
  return figures;
}

export function selection(nodes: number): Verdict[] {
  const large = new LargeCluster(nodes);
  const size = `${nodes} nodes and ${large.cluster.pods.size} pods`;
  const results = CASES.map((each) => {
    large.put(each.condition ?? {});
    const selecting = measureSelection(large, each);
    large.put(each.condition ?? {});
    return { name: each.name, ...selecting, plan: measurePlan(inputFor(each, large)) };
  });
  printTable(
    `Selection at ${size}: the median and the worst of ${ROUNDS}, each after ${CHURN} pods were replaced`,
    [
      ['Case', 'Starts', 'Cold', 'All slots free', 'One to start', 'Explaining all', 'Heap kept'],
      ...results.map(({ name, starts, cold, free, busy, explain, held }) => [
        name,
        starts,
        millis(cold),
        ...[free, busy, explain].map(range),
        megabytes(held),
      ]),
    ],
  );
  printTable(`The forecast of plan at ${size}`, [
    ['Case', 'Time', 'Longest stretch', 'Heap held', 'With garbage'],
    ...results.map(({ name, plan: { total, longest, held, peak } }) => [
      name,
      seconds(total),
      millis(longest),
      megabytes(held),
      megabytes(peak),
    ]),
  ]);

  const verdict = (
    measure: string,
    most: number,
    timesOf: (result: (typeof results)[number]) => number[],
  ): Verdict => {
    const [worst = { name: '', ms: 0 }] = results
      .map((result) => ({ name: result.name, ms: Math.max(...timesOf(result)) }))
      .sort((a, b) => b.ms - a.ms);
    return [
      `${measure}, ${nodes} nodes`,
      millis(most),
      `${millis(worst.ms)} (${worst.name})`,
      worst.ms <= most,
    ];
  };
  return [
    verdict('Choosing the next nodes, at worst', SELECT_MS, ({ free, busy }) => [...free, ...busy]),
    verdict('The same with a cold cache', SELECT_MS, ({ cold }) => [cold]),
    verdict('Longest hold on the event loop', STRETCH_MS, ({ cold, free, busy, explain, plan }) => [
      cold,
      ...free,
      ...busy,
      ...explain,
      plan.longest,
    ]),
    verdict("The forecast's share of plan", PLAN_MS, ({ plan }) => [plan.total]),
  ];
}
