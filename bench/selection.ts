// Times selection and `plan` in this process, on the worker's model of the largest cluster.
import { forecast } from '../policy/forecast/forecast.js';
import { limitsInForce } from '../policy/forecast/limits.js';
import { select } from '../policy/selection/select.js';
import { keepHeapsSmall } from '../worker/memory.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { CASES, inputFor, ROOMY, type Case, type Input } from './selection-cases.js';
import { ModelCluster } from './selection-cluster.js';

const SELECT_MS = 250;
/** An activity's heartbeat times out after 5 s. */
const STRETCH_MS = 1000;
/** Of the command's 10 s, the rest is for its start, Temporal, and the reads of Deployments and claims. */
const PLAN_MS = 5000;
/** Of the slots in the roomy case. Past that, the pods on the move could fill a zone to which a volume ties others. */
const IN_PROGRESS = 2 / 3;
const ROUNDS = 2;
/** Pods that are replaced between two selections. */
const CHURN = 500;

const millis = (ms: number): string => `${Math.round(ms)} ms`;
const worstOf = (times: number[]): string => millis(Math.max(...times));

function timed(work: () => unknown): number {
  const began = performance.now();
  work();
  return performance.now() - began;
}

type Starts = ReturnType<typeof select>['starts'];

function withStarts(input: Input, starts: Starts): Input {
  const slots = new Map(starts.map(({ index, slot }) => [index, slot]));
  return { ...input, open: input.open.map((entry) => ({ ...entry, slot: slots.get(entry.index) })) };
}

/** Decides again and again, as the queue does, until no more nodes start. Only the first decision has a cold cache. */
function fill(free: Input): { starts: Starts; times: number[] } {
  const starts: Starts = [];
  const times: number[] = [];
  for (let before = -1; before < starts.length;) {
    before = starts.length;
    const input = withStarts(free, starts);
    times.push(timed(() => starts.push(...select(input, { explain: false }).starts)));
  }
  return { starts, times };
}

function measureSelection(large: ModelCluster, each: Case) {
  // A copy has none of what earlier cases made the cluster remember.
  large.cluster = large.cluster.copy();
  const free = inputFor(each, large);
  const { starts, times } = fill(free);
  const [cold = 0, ...filling] = times;
  const busy = withStarts(free, starts.slice(0, -1));
  const round = (input: Input, explain: boolean): number => (
    large.churn(CHURN),
    timed(() => select(input, { explain }))
  );
  const rounds = (input: Input): number[] => Array.from({ length: ROUNDS }, () => round(input, false));
  return {
    cold,
    free: rounds(free),
    busy: [...filling, ...rounds(busy)],
    explain: [round(busy, true)],
    starts: starts.length,
    slots: limitsInForce(free).slots,
  };
}

/** A worker lets other work run between two steps of a forecast. */
function measurePlan(input: Input) {
  const steps = forecast(input, input.meta, input.open, input.watched);
  const figures = { total: 0, longest: 0 };
  for (let done = false; !done;) {
    const took = timed(() => (done = steps.next().done ?? false));
    figures.total += took;
    figures.longest = Math.max(figures.longest, took);
  }
  return figures;
}

export function selection(nodes: number): Verdict[] {
  keepHeapsSmall();
  const large = new ModelCluster(nodes);
  const size = `${nodes} nodes and ${large.cluster.pods.size} pods`;
  const results = CASES.map((each) => {
    large.put(each.condition ?? {});
    const selecting = measureSelection(large, each);
    large.put(each.condition ?? {});
    return { name: each.name, ...selecting, plan: measurePlan(inputFor(each, large)) };
  });
  printTable(`Selection at ${size}: the worst of a few decisions, with ${CHURN} pods replaced between them`, [
    ['Case', 'In progress', 'Cold', 'All slots free', 'Slots in use', 'Explaining all'],
    ...results.map(({ name, starts, cold, free, busy, explain }) => [
      name,
      starts,
      millis(cold),
      ...[free, busy, explain].map(worstOf),
    ]),
  ]);
  printTable(`The forecast of plan at ${size}`, [
    ['Case', 'Time', 'Longest stretch'],
    ...results.map(({ name, plan: { total, longest } }) => [name, seconds(total), millis(longest)]),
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
  const { starts = 0, slots = 0 } = results.find(({ name }) => name === ROOMY.name) ?? {};
  const least = Math.ceil(slots * IN_PROGRESS);
  return [
    [
      `Nodes in progress at ${ROOMY.name}, ${nodes} nodes`,
      `at least ${least}`,
      `${starts} of ${slots}`,
      starts >= least,
    ],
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
