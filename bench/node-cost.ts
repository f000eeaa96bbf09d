import type { AuditedRequest } from '../sandbox/control-plane/audit-log.js';
import { until } from '../sandbox/until.js';
import { median } from '../values/median.js';
import { childrenCpu } from './processes.js';
import type { Rig } from './rig.js';

/** What rebooting one more node costs, while all the others wait in the queue. */
export interface NodeCost {
  ms: number;
  workerCpuMs: number;
  temporalCpuMs: number;
  kubernetesCpuMs: number;
  controllersCpuMs: number;
  simulatorCpuMs: number;
  evictions: number;
  surges: number;
  requests: number;
  /** Those of the requests that list a node's pods, and how long one such list takes alone. */
  podLists: number;
  podListMs: number;
}

/** Linux cuts a program's name to 15 characters. */
const CONTROLLERS = ['kube-controller', 'kube-scheduler'];

/**
 * Averages over `sample` nodes: from every slot held by a node that is down, until that is so again. The fleet's
 * machines must stay down after a reboot, as this brings them back.
 */
export async function costPerNode(rig: Rig, worker: number | undefined, sample: number): Promise<NodeCost> {
  const { fleet } = rig;
  const { reboots, out } = fleet.witness;
  const [first, end] = [reboots.length - out.length, reboots.length + sample];
  const patience = { timeoutMs: 600_000, intervalMs: 10 };
  const podListMs = await timePodList(rig);

  const [audit, before, began] = [rig.audit.fromNow(), childrenCpu(), Date.now()];
  const ownBefore = process.cpuUsage();
  for (let next = first; next < first + sample; next++) {
    const machine = fleet.machine(await until('another node is rebooted', () => reboots[next], patience));
    await until(`${machine.name} is down`, () => machine.state === 'down', patience);
    await machine.revive();
  }
  await until('the sample is rebooted', () => reboots.length >= end, patience);
  const own = process.cpuUsage(ownBefore);
  const [ms, after, requests] = [Date.now() - began, childrenCpu(), await audit.read()];
  const cpu = (...names: string[]): number =>
    names.reduce((sum, name) => sum + (after.get(name) ?? NaN) - (before.get(name) ?? NaN), 0) / sample;
  const made = (verb: string, resource: string): AuditedRequest[] =>
    requests.filter((request) => request.verb === verb && request.resource === resource);
  const podsIn = (some: AuditedRequest[]): number =>
    new Set(some.filter(({ write, code }) => write && code < 300).map(({ name }) => name)).size / sample;
  return {
    ms: ms / sample,
    workerCpuMs: cpu(String(worker)),
    temporalCpuMs: cpu('temporal'),
    kubernetesCpuMs: cpu('kube-apiserver', 'etcd'),
    controllersCpuMs: cpu(...CONTROLLERS),
    simulatorCpuMs: (own.user + own.system) / 1000 / sample,
    evictions: podsIn(made('create', 'pods/eviction')),
    surges: podsIn(made('patch', 'pods')),
    requests: requests.length / sample,
    podLists: made('list', 'pods').length / sample,
    podListMs,
  };
}

async function timePodList({ fleet, nodes }: Rig): Promise<number> {
  const times = [];
  for (const node of nodes.slice(-3)) {
    const began = performance.now();
    await fleet.api.list('/api/v1/pods', { fieldSelector: `spec.nodeName=${node}` });
    times.push(performance.now() - began);
  }
  return median(times);
}
