import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../values/errors.js';
import { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { fleetLabels } from '../sandbox/fleet.js';
import { churn } from '../sandbox/large/churn.js';
import { LargeCluster } from '../sandbox/large/large-cluster.js';
import { PodGenerator } from '../sandbox/large/pod-generator.js';
import { until } from '../sandbox/until.js';
import { entriesQuery } from '../contract/names.js';
import type { Plan } from '../contract/plan.js';
import { seconds } from './figures.js';
import { stillness, type Stillness } from './stillness.js';
import { costPerNode, type NodeCost } from './node-cost.js';
import { childrenCpu, peakRss } from './processes.js';
import { Rig } from './rig.js';

export const SLOTS = 4;
export const BLOCKED_MS = 15_000;
/** The most nodes over which the cost of one is averaged. */
const SAMPLE = 20;
const NAME = 'scale';
const PATIENCE = { timeoutMs: 1_200_000, intervalMs: 1000 };

/** The points of a run at which the worker's peak memory is read, in order. */
export const STAGES = ['its start', 'every workflow has started', 'plan', 'the reboots', 'a relist'] as const;
type Stage = (typeof STAGES)[number];

/** The figures of one size of cluster. Times are in milliseconds. */
export interface ScaleRun {
  nodes: number;
  /** The mean size of a pod's JSON, as the worker got it. */
  podBytes: number;
  apps: number;
  budgets: number;
  workerReady: number;
  add: number;
  /** From the start of `add`, like `allStarted`. */
  firstCordon: number;
  /** The slowest of three, like `list`. */
  listWhileStarting: number;
  allStarted: number;
  list: number;
  plan: number;
  blocked: Stillness;
  cost: NodeCost;
  peakRssMb: Map<Stage, number>;
}

/** Starts a control plane with a cluster of its own, queues every node, and reboots a sample of them. */
export async function scaleRun(nodes: number): Promise<ScaleRun> {
  const began = Date.now();
  const cluster = new LargeCluster(nodes, fleetLabels(NAME));
  await using sandbox = await Sandbox.start({ ui: false, preload: cluster.objects() });
  using generator = new PodGenerator(sandbox, cluster);
  const rig = await Rig.start(
    sandbox,
    NAME,
    { id: NAME, prefix: '', machines: { dead: true } },
    { apiUrl: await generator.listen() },
  );
  try {
    cluster.handTo(rig.fleet);
    await until('the controllers have read the cluster', areServersIdle, PATIENCE);
    console.error(`scale, ${nodes} nodes: the cluster's start took ${seconds(Date.now() - began)}`);
    return await measure(rig, cluster, generator);
  } finally {
    await rig.close({ remove: false });
  }
}

/** Whether they have used less than a tenth of a core each for a few seconds. */
async function areServersIdle(): Promise<boolean> {
  const before = childrenCpu();
  await sleep(3000);
  return [...childrenCpu()].every(([name, ms]) => ms - (before.get(name) ?? 0) < 300);
}

async function measure(rig: Rig, cluster: LargeCluster, generator: PodGenerator): Promise<ScaleRun> {
  const { fleet, nodes, temporal } = rig;
  const { witness } = fleet;
  const noted = (what: string, ms: number): number => {
    console.error(`scale, ${nodes.length} nodes: ${what} took ${seconds(ms, 2)}`);
    return ms;
  };
  // A command that fails is a missed target, and no reason to lose the other figures.
  const timeCli = async <T>(command: string, entriesIn: (json: T) => unknown[]): Promise<number> => {
    try {
      const { json, ms } = await rig.cli<T>(command);
      const { length } = entriesIn(json);
      if (length !== nodes.length) throw new Error(`${command} gave ${length} of ${nodes.length} entries.`);
      return noted(command, ms);
    } catch (error) {
      console.error(messageOf(error));
      process.exitCode = 1;
      return Infinity;
    }
  };
  const timeList = (): Promise<number> => timeCli('list', (entries: unknown[]) => entries);
  const slowestList = async (): Promise<number> =>
    Math.max(await timeList(), await timeList(), await timeList());

  using churning = churn(fleet, cluster);
  const launched = Date.now();
  const { pid } = await rig.startWorker(SLOTS, { surge: true });
  const began = Date.now();
  const peakRssMb = new Map<Stage, number>();
  const notePeak = (stage: Stage): void => {
    peakRssMb.set(stage, peakRss(pid));
    console.error(
      `scale, ${nodes.length} nodes: the worker's peak is ${Math.round(peakRss(pid))} MB after ${stage}`,
    );
  };
  const workerReady = noted("the worker's start", began - launched);
  notePeak('its start');
  const add = noted('add --all', (await rig.cli('add', '--all')).ms);
  const { at } = await until('a node is cordoned', () => witness.timeline[0], PATIENCE);
  const firstCordon = noted('the first cordon', at - began);
  const listWhileStarting = await slowestList();
  const query = `${entriesQuery(rig.queue)} AND ExecutionStatus = 'Running'`;
  await until(
    'all have started',
    async () => (await temporal.workflow.count(query)).count >= nodes.length,
    PATIENCE,
  );
  const allStarted = noted('starting every workflow', Date.now() - began);
  await until('the first nodes are down', () => witness.reboots.length === SLOTS, PATIENCE);
  const blocked = await stillness(rig, [...witness.out, ...nodes.slice(-SLOTS)], BLOCKED_MS);
  notePeak('every workflow has started');
  const list = await slowestList();
  const plan = await timeCli('plan', (forecast: Plan) => forecast.nodes);
  notePeak('plan');

  const cost = await costPerNode(rig, pid, Math.min(SAMPLE, (nodes.length - SLOTS) >> 1));
  noted('a node', cost.ms);
  notePeak('the reboots');
  churning[Symbol.dispose]();
  await judge(rig, cost);
  noted('a relist', await relist(generator, rig));
  notePeak('a relist');
  const { apps } = cluster;
  const sizes = {
    nodes: nodes.length,
    podBytes: generator.listed.bytes / generator.listed.pods,
    apps: apps.length,
    budgets: apps.filter((app) => app.maxUnavailable).length,
  };
  const times = { workerReady, add, firstCordon, listWhileStarting, allStarted, list, plan };
  return { ...sizes, ...times, blocked, cost, peakRssMb };
}

/** The figures count only if the drains were real ones, which kept every app up. */
async function judge(rig: Rig, { evictions, surges }: NodeCost): Promise<void> {
  await rig.verify({ maxConcurrent: SLOTS, marked: true, surging: [] });
  const down = [...rig.fleet.witness.apps.down().keys()];
  if (down.length > 0) throw new Error(`The witness saw apps go down: ${down.join(', ')}`);
  if (evictions === 0 || surges === 0) throw new Error('The sampled nodes had no eviction, or no surge.');
}

/** The worker lists everything again, beside what it holds. */
async function relist(generator: PodGenerator, { audit }: Rig): Promise<number> {
  const [began, requests] = [Date.now(), audit.fromNow()];
  generator.expireWatches();
  const hasRelisted = async (): Promise<boolean> => {
    const ofPods = await requests.read({ resource: 'pods', code: 200 });
    const last = ofPods.findLastIndex(({ verb, uri }) => verb === 'list' && uri.includes('continue='));
    return last >= 0 && ofPods.slice(last).some(({ verb }) => verb === 'watch');
  };
  await until('the worker has listed the pods again', hasRelisted, PATIENCE);
  return Date.now() - began;
}
