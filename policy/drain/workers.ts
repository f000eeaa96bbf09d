// Only a running worker uncordons a node. If the queue evicted its last one with nowhere to go, nobody would.
import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { admits, meetsAny } from '../cluster/placement.js';
import { isFinished, isServing, ownerOf, type Pod } from '../cluster/pod.js';
import { MARK } from '../marks/marks.js';
import type { ClusterView, Workers } from './cluster-view.js';
import type { Database } from './database.js';
import { busyWorker, runningCommands } from './running-commands.js';
import { treatmentOf } from './treatment.js';

/** Whether the pod is one of the queue's own workers. */
export function isWorker(pod: Pod, workers: Workers | undefined): boolean {
  if (pod.namespace !== workers?.self.namespace) return false;
  if (pod.uid === workers.self.uid) return true;
  // No other pod can reach an embedded Temporal.
  if (workers.embedded) return false;
  const [theirs, ours] = [ownerOf(pod), ownerOf(workers.self)];
  return ours !== undefined && theirs?.kind === ours.kind && theirs.key === ours.key;
}

/** Why the node must not be drained at all: it has the last Ready worker, and no other could take over. */
export function strandedWorker(node: Node, pods: readonly Pod[], view: ClusterView): Blocker | undefined {
  const [first] = pods.filter((pod) => isEvictedWorker(pod, view)).sort((a, b) => (a.key < b.key ? -1 : 1));
  if (!first || workersOf(view).some((other) => isServing(other) && other.node !== node.name))
    return undefined;
  return whyNoSuccessor(first, view);
}

/** Why the pod must not be evicted yet, if it is a worker that the queue cannot spare. */
export function neededWorker(
  pod: Pod,
  view: ClusterView,
  running = runningCommands(view.cluster.nodes.values()),
): Blocker | undefined {
  const busy = busyWorker(pod, running);
  if (busy || !isEvictedWorker(pod, view)) return busy;
  // One that is terminating counts: its replacement is on its way, and has yet to show that it can start.
  const others = workersOf(view).filter(({ uid }) => uid !== pod.uid);
  const isInProgress = ({ node = '' }: Pod): boolean =>
    MARK in (view.cluster.nodes.get(node)?.annotations ?? {});
  // Workers on nodes that drain together leave in the order of their names, so that each leaves another behind.
  if (others.some((other) => isServing(other) && (!isInProgress(other) || other.key > pod.key)))
    return undefined;
  if (others.length === 0) return whyNoSuccessor(pod, view);
  return {
    kind: 'Pod',
    object: pod.key,
    message: `pod ${pod.key} is the queue's own worker, and stays until another is Ready on another node`,
    remedy: 'If none becomes Ready, look at why the other worker pods do not start.',
  };
}

function isEvictedWorker(pod: Pod, { workers, settings }: ClusterView): boolean {
  // The worker that asks is at work, whatever its readiness probe says.
  return (
    isWorker(pod, workers) &&
    (pod.ready || pod.uid === workers?.self.uid) &&
    treatmentOf(pod, settings) === 'evict'
  );
}

function workersOf({ cluster, workers }: ClusterView): Pod[] {
  const app = workers?.self.app;
  // A pod that restarts for ever has an app, and that spares a look at every pod of the cluster.
  const near = app === undefined ? [...cluster.pods.values()] : cluster.podsOf(app);
  return near.filter((pod) => isWorker(pod, workers) && !isFinished(pod));
}

/** Whether a worker runs, or could run, on a node other than these. */
export function hasPlaceOutside(nodes: readonly string[], view: ClusterView): boolean {
  for (const node of view.cluster.nodes.values()) {
    if (!nodes.includes(node.name) && couldRunWorker(node, view)) return true;
  }
  // The node that an embedded worker is on has room for it and has its volume, whatever its probe says.
  const isAtWork = (pod: Pod): boolean => (view.workers?.embedded ? !pod.terminatingSince : isServing(pod));
  return workersOf(view).some((pod) => isAtWork(pod) && !nodes.includes(pod.node ?? ''));
}

function couldRunWorker(node: Node, { workers, cluster }: ClusterView): boolean {
  if (!admits(node, workers?.placement ?? {})) return false;
  if (!workers?.embedded) return true;
  // While its replacement is Pending there is no Temporal either, so nothing could even say what is wrong.
  const { allocatable } = node;
  const hasRoom = ([resource, amount]: [string, number]): boolean =>
    !allocatable || (cluster.usageOf(node.name).all[resource] ?? 0) + amount <= (allocatable[resource] ?? 0);
  return (
    reaches(workers.embedded.database, node) && Object.entries(workers.self.demand.requests).every(hasRoom)
  );
}

const reaches = (database: Database, node: Node): boolean =>
  database.kind === 'movable' && database.terms.every((terms) => meetsAny(node, terms));

function whyNoSuccessor(pod: Pod, view: ClusterView): Blocker | undefined {
  if (pod.owner && hasPlaceOutside([pod.node ?? ''], view)) return undefined;
  const blocker = (why: string, remedy: string): Blocker => ({
    kind: 'BlockingPod',
    object: pod.key,
    message: `pod ${pod.key} is the queue's last worker, and ${why}`,
    remedy,
  });
  const database = view.workers?.embedded?.database;
  if (!database || !pod.owner) {
    return blocker(
      pod.owner ? 'no other node could run it' : 'no controller would replace it',
      'Let a worker run on another node, or outside the cluster. Only a worker can uncordon this node afterwards.',
    );
  }
  if (database.kind === 'unknown')
    return blocker(`its database ${database.why}`, 'Check the claim, and run `rebootq doctor` in that pod.');
  const byHand =
    'Drain this node by hand while no other is in progress, or move the queue to a volume that other nodes can use or to a Temporal server.';
  if (database.kind === 'fixed') return blocker(`its database ${database.why}`, byHand);
  const others = [...view.cluster.nodes.values()].filter(({ name }) => name !== pod.node);
  if (!others.some((node) => reaches(database, node)))
    return blocker(`its database is on the volume ${database.volume}, which no other node can use`, byHand);
  return blocker(
    `no other node that can use its volume ${database.volume} is in service, admits the pod and has room for it`,
    'Return such a node to service, or make room on one. Only the worker can uncordon this node afterwards.',
  );
}
