// As much of the controller manager and the scheduler as the scenarios need.
import { isReady } from '../../../dist/sandbox/kube/objects.js';
import { matches } from '../../../dist/sandbox/kube/selector.js';
import { outside } from './time.js';

const DELAY_MS = 10;
const HASH = { 'pod-template-hash': 'd5f8c6b7' };

const isLive = ({ metadata }) => !metadata.deletionTimestamp;
const isOwnedBy = (owner, { metadata }) =>
  metadata.ownerReferences?.some(({ uid, controller }) => controller && uid === owner.metadata.uid);
const ownedBy = (kind, { metadata: { name, uid, namespace } }) => ({
  namespace,
  ownerReferences: [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }],
});

function createPod(server, kind, owner, spec) {
  const { template } = owner.spec;
  const metadata = { ...template.metadata, ...ownedBy(kind, owner), generateName: `${owner.metadata.name}-` };
  server.create('pods', { metadata, spec: { ...template.spec, ...spec } });
}

function deployments(server) {
  for (const deployment of server.all('deployments')) {
    if (server.all('replicasets').some((set) => isOwnedBy(deployment, set))) continue;
    const { replicas, template } = deployment.spec;
    const labels = { ...template.metadata.labels, ...HASH };
    server.create('replicasets', {
      metadata: {
        ...ownedBy('Deployment', deployment),
        name: `${deployment.metadata.name}-${Object.values(HASH)}`,
      },
      spec: { replicas, selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } },
    });
    server.patch('deployments', deployment, {
      status: { observedGeneration: 1, replicas, updatedReplicas: replicas },
    });
  }
}

/** A ReplicaSet lets go of a pod that no longer has its labels, which is what a surge relies on. */
function replicaSets(server) {
  for (const set of server.all('replicasets')) {
    const owned = server.all('pods').filter((pod) => isLive(pod) && isOwnedBy(set, pod));
    const kept = owned.filter(({ metadata }) => matches(set.spec.selector, metadata.labels));
    for (const pod of owned.filter((each) => !kept.includes(each))) {
      const ownerReferences = pod.metadata.ownerReferences.filter(({ uid }) => uid !== set.metadata.uid);
      server.patch('pods', pod, { metadata: { ownerReferences } });
    }
    for (let count = kept.length; count < set.spec.replicas; count++) createPod(server, 'ReplicaSet', set);
    for (const pod of kept.sort((a, b) => isReady(b) - isReady(a)).slice(set.spec.replicas))
      server.delete('pods', pod);
  }
}

function daemonSets(server) {
  for (const set of server.all('daemonsets')) {
    const served = server.all('pods').flatMap((pod) => (isOwnedBy(set, pod) ? pod.spec.nodeName : []));
    for (const { metadata } of server.all('nodes'))
      if (!served.includes(metadata.name)) createPod(server, 'DaemonSet', set, { nodeName: metadata.name });
  }
}

function scheduler(server) {
  const taints = ({ spec }, effect) => spec.taints?.filter((taint) => taint.effect === effect).length ?? 0;
  const open = server
    .all('nodes')
    .filter(
      (node) => !node.spec.unschedulable && taints(node, 'NoSchedule') + taints(node, 'NoExecute') === 0,
    )
    .sort((a, b) => taints(a, 'PreferNoSchedule') - taints(b, 'PreferNoSchedule'))
    .map(({ metadata }) => metadata.name);
  for (const pod of server.all('pods').filter(({ spec }) => !spec.nodeName && !spec.schedulingGates)) {
    const nodeName = open.find((name) => name === pod.status.nominatedNodeName) ?? open[0];
    if (nodeName) server.patch('pods', pod, { spec: { nodeName } });
  }
}

/** It knows only `maxUnavailable`, as a number, over one ReplicaSet. */
function budgets(server) {
  for (const budget of server.all('poddisruptionbudgets')) {
    const { selector, maxUnavailable } = budget.spec;
    const expectedPods = server
      .all('replicasets')
      .find(({ spec }) => matches(selector, spec.selector.matchLabels)).spec.replicas;
    const healthy = server
      .all('pods')
      .filter((pod) => matches(selector, pod.metadata.labels) && isLive(pod) && isReady(pod));
    const [currentHealthy, desiredHealthy] = [healthy.length, expectedPods - maxUnavailable];
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    const status = {
      observedGeneration: 1,
      expectedPods,
      currentHealthy,
      desiredHealthy,
      disruptionsAllowed,
    };
    server.patch('poddisruptionbudgets', budget, { status });
  }
}

/** Has the controllers act a moment after each change. */
export function runControllers(server) {
  let timer;
  const reconcile = () => {
    timer = undefined;
    for (const controller of [deployments, replicaSets, daemonSets, scheduler, budgets]) controller(server);
  };
  server.onChange = () => (timer ??= outside(() => setTimeout(reconcile, DELAY_MS)));
}
