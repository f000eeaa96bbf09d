import pLimit from 'p-limit';
import type { Fleet } from './fleet.js';
import { isReady } from './kube/objects.js';
import { until } from './until.js';

/** No more, as the API server lists a namespace's budgets at each eviction. A prime spreads a node's pods over them. */
const BUDGETS = 101;
const teamOf = (app: number): string => `team-${app % BUDGETS}`;

/**
 * Binds `perNode` pods to each of a fleet's nodes, and waits until they run. They look like the replicas of
 * apps of ten pods each, under a hundred budgets, but their ReplicaSets do not exist: use a sandbox with no controllers, whose
 * garbage collector would delete them, or pass `owned: false`.
 */
export async function fillWithPods(fleet: Fleet, perNode: number, { owned = true } = {}): Promise<void> {
  const nodes = [...fleet.simulator.machines.keys()];
  const count = nodes.length * perNode;
  const indexes = Array.from({ length: count }, (_, index) => index);
  await pLimit(16).map(indexes, async (index) => {
    const app = `bulk-${Math.floor(index / 10)}`;
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: app, uid: app, controller: true };
    await fleet.api.post(`/api/v1/namespaces/${fleet.namespace}/pods`, {
      metadata: {
        name: `${app}-${index % 10}`,
        labels: { app, team: teamOf(Math.floor(index / 10)) },
        ownerReferences: owned ? [owner] : [],
      },
      spec: {
        nodeName: nodes[index % nodes.length],
        containers: [{ name: 'main', image: 'example.com/bulk' }],
      },
    });
  });
  await pLimit(16).map(indexes.slice(0, BUDGETS), (index) => addBudget(fleet, teamOf(index), count));
  const running = (): number => [...fleet.pods.objects.values()].filter(isReady).length;
  await until(`${count} pods run`, () => running() >= count, { timeoutMs: 600_000, intervalMs: 500 });
}

/** Nothing replaces an evicted pod, so the budget lets all go. */
async function addBudget({ api, namespace }: Fleet, team: string, pods: number): Promise<void> {
  const path = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
  await api.post(path, {
    metadata: { name: team },
    spec: { minAvailable: 0, selector: { matchLabels: { team } } },
  });
  const status = {
    observedGeneration: 1,
    disruptionsAllowed: pods,
    currentHealthy: pods,
    expectedPods: pods,
  };
  await api.patch(`${path}/${team}/status`, { status });
}
