import pLimit from 'p-limit';
import type { Fleet } from './fleet.js';
import { isReady } from './kube/objects.js';
import { until } from './until.js';

/**
 * Binds `perNode` pods to each of a fleet's nodes, and waits until they run. They look like the replicas of
 * apps of ten pods each, but their ReplicaSets do not exist: use a sandbox with no controllers, whose garbage
 * collector would delete them, or pass `owned: false`.
 */
export async function fillWithPods(fleet: Fleet, perNode: number, { owned = true } = {}): Promise<void> {
  const nodes = [...fleet.simulator.machines.keys()];
  const count = nodes.length * perNode;
  const indexes = Array.from({ length: count }, (_, index) => index);
  await pLimit(16).map(indexes, async (index) => {
    const app = `bulk-${Math.floor(index / 10)}`;
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: app, uid: app, controller: true };
    await fleet.api.post(`/api/v1/namespaces/${fleet.namespace}/pods`, {
      metadata: { name: `${app}-${index % 10}`, labels: { app }, ownerReferences: owned ? [owner] : [] },
      spec: {
        nodeName: nodes[index % nodes.length],
        containers: [{ name: 'main', image: 'example.com/bulk' }],
      },
    });
  });
  const running = (): number => [...fleet.pods.objects.values()].filter(isReady).length;
  await until(`${count} pods run`, () => running() >= count, { timeoutMs: 600_000, intervalMs: 500 });
}
