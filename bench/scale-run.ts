import { randomBytes } from 'node:crypto';
import { messageOf } from '../values/errors.js';
import { fillWithPods } from '../sandbox/bulk.js';
import { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { removeQueue } from '../sandbox/queue-removal.js';
import { until } from '../sandbox/until.js';
import { entriesQuery } from '../contract/names.js';
import type { Plan } from '../contract/plan.js';
import { seconds } from './figures.js';
import { stillness, type Stillness } from './stillness.js';
import { costPerNode, keepDown, type NodeCost } from './node-cost.js';
import { peakRss } from './processes.js';
import { Rig } from './rig.js';
import { nodesOf } from './shapes.js';
import { WatchCacheProxy } from './watch-cache-proxy.js';

export const PODS_PER_NODE = 10;
export const SLOTS = 4;
export const BLOCKED_MS = 15_000;
/** The most nodes over which the cost of one is averaged. */
const SAMPLES = { live: 12, cached: 48 };
const PATIENCE = { timeoutMs: 1_200_000, intervalMs: 1000 };

/** The figures of one size of cluster. Times are in milliseconds. */
export interface ScaleRun {
  nodes: number;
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
  /** With lists of a node's pods as this control plane serves them, and from its watch cache. */
  live: NodeCost;
  cached: NodeCost;
  peakRssMb: number;
}

/** Fills a control plane, queues every node, and reboots a sample of them. */
export async function scaleRun(nodes: number): Promise<ScaleRun> {
  const shared = Boolean(process.env.REBOOTQ_SANDBOX);
  await using sandbox = await Sandbox.open({ controllers: false, ui: false });
  using proxy = new WatchCacheProxy(sandbox);
  const queue = `scale-${randomBytes(3).toString('hex')}`;
  const rig = await Rig.start(sandbox, queue, { nodes: nodesOf({ nodes }) }, await proxy.listen());
  try {
    await fillWithPods(rig.fleet, PODS_PER_NODE, { owned: !shared });
    return await measure(rig, proxy);
  } finally {
    await rig.close({ remove: shared });
    if (shared) await removeQueue(sandbox.description.temporalAddress, queue, rig.nodes);
  }
}

async function measure(rig: Rig, proxy: WatchCacheProxy): Promise<ScaleRun> {
  const { fleet, nodes, temporal } = rig;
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

  keepDown(rig, nodes.slice(0, SLOTS));
  const launched = Date.now();
  const { pid } = await rig.startWorker(SLOTS);
  const began = Date.now();
  const workerReady = noted("the worker's start", began - launched);
  const add = noted('add --all', (await rig.cli('add', '--all')).ms);
  const { at } = await until('a node is cordoned', () => fleet.witness.timeline[0], PATIENCE);
  const firstCordon = noted('the first cordon', at - began);
  const listWhileStarting = await slowestList();
  const query = `${entriesQuery(rig.queue)} AND ExecutionStatus = 'Running'`;
  await until(
    'all have started',
    async () => (await temporal.workflow.count(query)).count >= nodes.length,
    PATIENCE,
  );
  const allStarted = noted('starting every workflow', Date.now() - began);
  await until('the first nodes are down', () => fleet.witness.reboots.length === SLOTS, PATIENCE);
  const blocked = await stillness(rig, nodes.slice(0, 2 * SLOTS), BLOCKED_MS);
  const list = await slowestList();
  const plan = await timeCli('plan', (forecast: Plan) => forecast.nodes);

  const sampled = async (kind: keyof typeof SAMPLES): Promise<NodeCost> => {
    const cost = await costPerNode(rig, pid, Math.min(SAMPLES[kind], (nodes.length - SLOTS) >> 1));
    noted(`a node, with ${kind} lists,`, cost.ms);
    return cost;
  };
  const live = await sampled('live');
  useWatchCache(rig, proxy);
  const cached = await sampled('cached');
  await rig.verify({ maxConcurrent: SLOTS, marked: true });
  const times = { workerReady, add, firstCordon, listWhileStarting, allStarted, list, plan };
  return { nodes: nodes.length, ...times, blocked, live, cached, peakRssMb: peakRss(pid) };
}

/** The witness too lists a node's pods, and the reboot command waits for that. */
function useWatchCache({ fleet: { api } }: Rig, proxy: WatchCacheProxy): void {
  proxy.cached = true;
  const list = api.list.bind(api);
  api.list = (path, query) => list(path, { ...query, resourceVersion: '0' });
}
