import type { V1PodDisruptionBudget } from '@kubernetes/client-node';
import type { Manifest } from '../kube/api.js';
import type { Wire } from '../kube/objects.js';
import { type App, uidOf } from './layout.js';
import { CREATED, STARTED } from './managed-fields.js';
import { storedTemplate } from './stored-pod.js';
import { controlledBy } from './real-pod.js';

// Each status is the one that the controller manager would write, so that it starts with nothing to do.

function metadataOf(kind: string, name: string, { namespace }: App) {
  const uid = uidOf(`${kind} ${name}`);
  return { name, namespace, uid, resourceVersion: '1', generation: 1, creationTimestamp: CREATED };
}

/** The app's disruption budget, if it has one. */
export function realBudget(app: App): (Manifest & Wire<V1PodDisruptionBudget>) | undefined {
  const { name, replicas, maxUnavailable } = app;
  if (maxUnavailable === undefined) return undefined;
  const allowed = { type: 'DisruptionAllowed', status: 'True', reason: 'SufficientPods', message: '' };
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: metadataOf('PodDisruptionBudget', name, app),
    spec: { selector: { matchLabels: { app: name } }, maxUnavailable },
    status: {
      observedGeneration: 1,
      disruptionsAllowed: maxUnavailable,
      currentHealthy: replicas,
      desiredHealthy: replicas - maxUnavailable,
      expectedPods: replicas,
      conditions: [{ ...allowed, observedGeneration: 1, lastTransitionTime: STARTED }],
    },
  };
}

/** The app's DaemonSet, or its Deployment and ReplicaSet. */
export function controllersOf(app: App): Manifest[] {
  return app.kind === 'DaemonSet' ? [daemonSet(app)] : [deployment(app), replicaSet(app)];
}

function daemonSet(app: App): Manifest {
  const { name, replicas } = app;
  const counts = ['currentNumberScheduled', 'desiredNumberScheduled', 'numberReady', 'numberAvailable'];
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: metadataOf('DaemonSet', name, app),
    // The controller works out another hash than the pods have, and would otherwise replace them all.
    spec: {
      selector: { matchLabels: { app: name } },
      template: storedTemplate(app),
      updateStrategy: { type: 'OnDelete' },
    },
    status: { observedGeneration: 1, ...Object.fromEntries(counts.map((count) => [count, replicas])) },
  };
}

const REVISION = { 'deployment.kubernetes.io/revision': '1' };

const allReady = (replicas: number) => ({
  observedGeneration: 1,
  replicas,
  readyReplicas: replicas,
  availableReplicas: replicas,
});

function deployment(app: App): Manifest {
  const { name, hash, replicas } = app;
  const conditions = [
    ['Available', 'MinimumReplicasAvailable', 'Deployment has minimum availability.'],
    ['Progressing', 'NewReplicaSetAvailable', `ReplicaSet "${name}-${hash}" has successfully progressed.`],
  ].map(([type, reason, message]) => {
    return { type, status: 'True', lastUpdateTime: STARTED, lastTransitionTime: STARTED, reason, message };
  });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { ...metadataOf('Deployment', name, app), annotations: REVISION },
    spec: { replicas, selector: { matchLabels: { app: name } }, template: storedTemplate(app) },
    status: { ...allReady(replicas), updatedReplicas: replicas, conditions },
  };
}

function replicaSet(app: App): Manifest {
  const { name, hash, replicas } = app;
  const { metadata, spec } = storedTemplate(app);
  const labels = { ...metadata.labels, 'pod-template-hash': hash };
  const annotations = {
    ...REVISION,
    'deployment.kubernetes.io/desired-replicas': String(replicas),
    'deployment.kubernetes.io/max-replicas': String(replicas + Math.ceil(replicas / 4)),
  };
  const ownerReferences = [controlledBy('Deployment', name)];
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { ...metadataOf('ReplicaSet', `${name}-${hash}`, app), labels, annotations, ownerReferences },
    spec: {
      replicas,
      selector: { matchLabels: { app: name, 'pod-template-hash': hash } },
      template: { metadata: { ...metadata, labels }, spec },
    },
    status: { ...allReady(replicas), fullyLabeledReplicas: replicas },
  };
}
