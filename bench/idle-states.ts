import { queueWorkflowId } from '../contract/names.js';
import { entryName } from '../policy/queue/entry.js';
import type { Worker } from '../sandbox/worker.js';
import { until } from '../sandbox/until.js';
import type { Rig } from './rig.js';

const PATIENCE = { timeoutMs: 120_000, intervalMs: 20 };

/** A state in which a queue of one slot only waits. */
export interface WaitingState {
  name: string;
  /** A queue with a node in progress is not idle, and has no target for its bill. */
  inProgress?: true;
  /** Brings the queue into the state, and returns the names of its entries. */
  enter(rig: Rig): Promise<string[]>;
  /** How long a cancel takes to end that wait. */
  timeCancel?(rig: Rig): Promise<number>;
  /** How long it takes another worker to go on with it. */
  timeTakeOver?(rig: Rig, worker: Worker, startAnother: () => Promise<unknown>): Promise<number>;
}

/** From the start of the operator's command until `isOver`. */
async function timeCommand(rig: Rig, command: string[], isOver: () => boolean): Promise<number> {
  const began = Date.now();
  const took = until(`${command[0]} has taken effect`, isOver, PATIENCE).then(() => Date.now() - began);
  return (await Promise.all([took, rig.cli(...command)]))[0];
}

const isCordoned = ({ fleet }: Rig, name: string): boolean =>
  [...fleet.nodes.objects.values()].some(
    ({ metadata, spec }) => metadata.name === name && spec.unschedulable,
  );

/** The worker freezes just after a heartbeat. Temporal takes longest to notice that, as its connections stay open. */
async function timeTakeOver(rig: Rig, worker: Worker, startAnother: () => Promise<unknown>): Promise<number> {
  const { simulator, namespace, witness } = rig.fleet;
  const lastBeat = async (): Promise<string> => {
    const { raw } = await rig.temporal.workflow.getHandle(queueWorkflowId(rig.queue)).describe();
    return JSON.stringify(raw.pendingActivities?.map(({ lastHeartbeatTime }) => lastHeartbeatTime));
  };
  const before = await lastBeat();
  await until('the queue beats', async () => (await lastBeat()) !== before, { ...PATIENCE, intervalMs: 250 });
  const began = Date.now();
  await using frozen = worker;
  frozen.signal('SIGSTOP');
  simulator.setPods(namespace, 'batch', { exit: 0 });
  await startAnother();
  const { at } = await until('a node is cordoned', () => witness.timeline[0], PATIENCE);
  return at - began;
}

export const WAITING_STATES: WaitingState[] = [
  { name: 'Empty', enter: () => Promise.resolve([]) },
  {
    name: 'Every node has a running Job',
    async enter(rig: Rig): Promise<string[]> {
      await rig.fleet.workloads.job('batch', { on: rig.nodes });
      await rig.cli('add', '--all');
      return rig.nodes;
    },
    timeTakeOver,
  },
  {
    name: 'A node is parked',
    async enter(rig: Rig): Promise<string[]> {
      const [node = ''] = rig.nodes;
      await rig.cli('park', node, '--wait');
      return [entryName({ node, action: 'park' })];
    },
    timeCancel(rig: Rig): Promise<number> {
      const [node = ''] = rig.nodes;
      return timeCommand(rig, ['unpark', node], () => !isCordoned(rig, node));
    },
  },
  {
    name: 'A drain waits for a budget',
    inProgress: true,
    async enter(rig: Rig): Promise<string[]> {
      const { workloads, simulator, namespace, witness } = rig.fleet;
      await workloads.deployment('web', { on: ['w1', 'w1', 'w2'], budget: { maxUnavailable: 1 } });
      simulator.setPods(namespace, 'web', { startMs: Infinity });
      await rig.cli('add', '--all');
      await until('a pod is evicted', () => witness.apps.movesPerPod() > 0);
      return rig.nodes;
    },
    timeCancel: (rig) => timeCommand(rig, ['cancel', '--all'], () => rig.fleet.witness.out.length === 0),
  },
  {
    name: 'A node is down',
    inProgress: true,
    async enter(rig: Rig): Promise<string[]> {
      rig.fleet.machine('w1').set({ dead: true });
      await rig.cli('add', '--all');
      await until('the node is rebooted', () => rig.fleet.witness.reboots.length > 0);
      return rig.nodes;
    },
  },
];
