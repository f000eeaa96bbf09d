import type { V1OwnerReference } from '@kubernetes/client-node';
import type { Pod } from '../kube/objects.js';
import { type App, digestOf, type Replica, uidOf } from './layout.js';
import { CREATED, fieldsOf, managedBy, STARTED } from './managed-fields.js';
import { templateOf } from './pod-template.js';
import { addressOf, nodeNameOf, podNetworkOf } from './real-node.js';

const TOLERATIONS = ['not-ready', 'unreachable'].map((state) => ({
  key: `node.kubernetes.io/${state}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

const CONDITIONS = [
  'PodReadyToStartContainers',
  'Initialized',
  'Ready',
  'ContainersReady',
  'PodScheduled',
].map((type) => ({ type, status: 'True', lastTransitionTime: STARTED }));

/** The volume, and its mount, that admission gives every pod. */
const TOKEN_MOUNT = { readOnly: true, mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' };
const TOKEN_SOURCES = [
  { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
  { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
];

/** The reference by which an object names its controller. */
export function controlledBy(kind: string, name: string): V1OwnerReference {
  const uid = uidOf(`${kind} ${name}`);
  return { apiVersion: 'apps/v1', kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** What an app's pods have in common. They share these objects, so that one process can hold 150,000. */
function commonPartsOf(app: App) {
  const { metadata: given, spec } = templateOf(app);
  const isDaemon = app.kind === 'DaemonSet';
  const owner = isDaemon
    ? controlledBy(app.kind, app.name)
    : controlledBy('ReplicaSet', `${app.name}-${app.hash}`);
  const metadata = {
    generateName: `${owner.name}-`,
    labels: { ...given.labels, [isDaemon ? 'controller-revision-hash' : 'pod-template-hash']: app.hash },
    annotations: given.annotations,
    ownerReferences: [owner],
  };
  const imageIDs = spec.containers.map(
    ({ image = '' }) => `${image.split(':')[0]}@sha256:${digestOf(image)}`,
  );
  return { metadata, spec, imageIDs, managed: managedBy('kube-controller-manager', { metadata, spec }) };
}

const commonParts = new WeakMap<App, ReturnType<typeof commonPartsOf>>();

function sharedBy(app: App): ReturnType<typeof commonPartsOf> {
  const parts = commonParts.get(app) ?? commonPartsOf(app);
  commonParts.set(app, parts);
  return parts;
}

/** The DaemonSet controller names the node in the pod's affinity. */
function pinnedTo(node: string): Pod['spec']['affinity'] {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

const suffixOf = (index: number): string => index.toString(36).padStart(5, '0');

/** As much of a pod as the simulator and the witness need until it first changes. */
export function podOutline({ index, app, node }: Replica): Pod {
  const { metadata, spec } = sharedBy(app);
  const name = metadata.generateName + suffixOf(index);
  const identity = { name, namespace: app.namespace, uid: uidOf(name), resourceVersion: '1' };
  return {
    metadata: { ...identity, generation: 1, creationTimestamp: CREATED, ...metadata },
    spec: { ...spec, nodeName: nodeNameOf(node) },
    status: { phase: 'Running', conditions: CONDITIONS, startTime: CREATED },
  };
}

/** Of a status, only the addresses give fields that differ from pod to pod. */
let statusFields: ReturnType<typeof fieldsOf> | undefined;

/** A running pod as an API server sends it: about 10 kB of JSON. */
export function realPod(replica: Replica, nodes: number): Pod {
  const { index, app, node } = replica;
  const common = sharedBy(app);
  const outline = podOutline(replica);
  const { name } = outline.metadata;
  const [nodeName, hostIP] = [nodeNameOf(node), addressOf(node)];
  const podIP = `${podNetworkOf(node)}.${Math.floor(index / nodes) + 2}`;
  const token = `kube-api-access-${suffixOf(index)}`;
  const containers = common.spec.containers.map((container) => ({
    ...container,
    volumeMounts: [...(container.volumeMounts ?? []), { name: token, ...TOKEN_MOUNT }],
  }));
  const spec = {
    ...common.spec,
    volumes: [...(common.spec.volumes ?? []), { name: token, projected: { sources: TOKEN_SOURCES } }],
    containers,
    nodeName,
    ...(app.kind === 'DaemonSet' ? { affinity: pinnedTo(nodeName) } : { tolerations: TOLERATIONS }),
    priority: 0,
    enableServiceLinks: true,
    preemptionPolicy: 'PreemptLowerPriority',
  };
  const status = {
    ...outline.status,
    hostIP,
    hostIPs: [{ ip: hostIP }],
    podIP,
    podIPs: [{ ip: podIP }],
    containerStatuses: containers.map((container, position) => ({
      name: container.name,
      state: { running: { startedAt: STARTED } },
      lastState: {},
      ready: true,
      restartCount: 0,
      image: container.image ?? '',
      imageID: common.imageIDs[position] ?? '',
      containerID: `containerd://${digestOf(`${name} ${position}`)}`,
      started: true,
      allocatedResources: container.resources?.requests,
      resources: container.resources,
      volumeMounts: container.volumeMounts,
    })),
    qosClass: 'Burstable',
  };
  statusFields ??= fieldsOf(status);
  const addresses = fieldsOf({ hostIPs: status.hostIPs, podIPs: status.podIPs });
  const ofKubelet = {
    ...managedBy('kubelet', { status: {} }),
    fieldsV1: { 'f:status': { ...statusFields, ...addresses } },
  };
  return { metadata: { ...outline.metadata, managedFields: [common.managed, ofKubelet] }, spec, status };
}
