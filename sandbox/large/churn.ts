import { randomInt } from 'node:crypto';
import type { Fleet } from '../fleet.js';
import { nodePath, podPath } from '../kube/objects.js';
import type { LargeCluster } from './large-cluster.js';
import { nodeNameOf } from './real-node.js';
import { podOutline } from './real-pod.js';

/** How often a kubelet posts a status that has not changed. */
const STATUS_EVERY_MS = 300_000;
const POD_LIFE_MS = 2 * 86_400_000;
/** An app of this size does not go down for the pods that are deleted here. */
const LEAST_REPLICAS = 6;

/** Until it is disposed of, nodes post their status and pods are replaced, as in a cluster that is in use. */
export function churn({ api }: Fleet, { nodes, replicas }: LargeCluster): Disposable {
  const mortal = replicas.filter(({ app }) => app.kind === 'Deployment' && app.replicas >= LEAST_REPLICAS);
  let posted = 0;
  const postStatus = (): Promise<unknown> => {
    const status = { conditions: [{ type: 'Ready', lastHeartbeatTime: new Date().toISOString() }] };
    return api.patch(`${nodePath(nodeNameOf(posted++ % nodes))}/status`, { status }, 'strategic');
  };
  const deletePod = async (): Promise<void> => {
    const [replica] = mortal.splice(randomInt(mortal.length + 1), 1);
    if (replica) await api.delete(podPath(podOutline(replica)));
  };
  const report = (error: unknown): void => console.error(`The cluster's churn failed: ${String(error)}`);
  const timers = [
    setInterval(() => void postStatus().catch(report), STATUS_EVERY_MS / nodes),
    setInterval(() => void deletePod().catch(report), POD_LIFE_MS / replicas.length),
  ];
  return { [Symbol.dispose]: () => timers.forEach(clearInterval) };
}
