import type { V1ContainerStatus, V1Pod, V1PodSpec, V1PodStatus, V1Volume } from '@kubernetes/client-node';
import { readSurgeMark, SURGING, TEMPLATE_HASH, type SurgeMark } from '../marks/surge-mark.js';
import { ownersAnnotations, type Annotations } from './annotations.js';
import { ENDED_CONDITION, toContainers, type Containers } from './containers.js';
import { toDemand, type Demand } from './demand.js';
import { parseTime } from './node.js';
import { requiredTerms, returningOf, type Returning } from './placement.js';
import { sharedAmongReplicas } from './replica-parts.js';
import { sharedText } from './sharing.js';
import { clusterText } from './text.js';

/** The parts of a Kubernetes pod that decisions use. A large cluster has 150,000 of them. */
export interface Pod {
  /** `namespace/name`. */
  key: string;
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  labels: Record<string, string>;
  node: string | undefined;
  phase: string;
  ready: boolean;
  /** When it stopped being Ready, if it ever was. */
  readyUntil: number | undefined;
  createdAt: number;
  /** How long after its creation it last became Ready, if it is. */
  readyAfter: number | undefined;
  /** When its deletion was asked for. */
  terminatingSince: number | undefined;
  /** It is deleted and has its final phase, but its kubelet has yet to unmount its volumes and let it go. */
  unmounting: boolean;
  /** Its controller. For a pod in a surge, which has none, its Deployment. */
  owner: { kind: string; name: string } | undefined;
  /** The app that it is a replica of, as in `Deployment shop/web`. */
  app: string | undefined;
  surge: SurgeMark | undefined;
  mirror: boolean;
  hostPID: boolean;
  /** Only those by which its owner speaks to the queue. */
  annotations: Annotations;
  priorityClass: string | undefined;
  returning: Returning;
  demand: Demand;
  /** Names of its PersistentVolumeClaims. */
  claims: readonly string[];
  emptyDir: boolean;
  hostPath: boolean;
  /** It attaches a disk without a claim, so the disk's name on the node cannot be worked out. */
  inlineDisk: boolean;
  /** Why it is not Ready, to read on from its name. */
  trouble: string | undefined;
  /** Its kubelet says that a container cannot start, or keeps crashing. */
  failing: boolean;
  /** For a DaemonSet's pod or a static one only. */
  containerIDs: readonly string[];
  /** For the same pods: when the oldest started, by the node's clock, of the containers that did not follow a power loss. */
  startedAt: number | undefined;
  /** The node for which a DaemonSet made it, until it is bound. */
  meantFor: string | undefined;
  /** Only if a sidecar could hold it up. */
  containers: Containers | undefined;
  /** The sidecars janitor ended it, and the kubelet has yet to stop its containers. */
  stopping: boolean;
}

const NONE: readonly string[] = Object.freeze([]);
/** The copy has none of the spare room that an array gets as it grows. */
const orNone = (items: string[]): readonly string[] => (items.length > 0 ? items.slice() : NONE);

const INLINE_DISKS: (keyof V1Volume)[] = [
  'awsElasticBlockStore',
  'azureDisk',
  'cinder',
  'fc',
  'gcePersistentDisk',
  'iscsi',
  'portworxVolume',
  'rbd',
  'vsphereVolume',
];

/** Keeps what is used of a pod as the API sends it. */
export function toPod({ metadata = {}, spec, status = {} }: V1Pod): Pod {
  const { name = '', namespace = '', labels = {} } = metadata;
  const surge = TEMPLATE_HASH in labels ? undefined : readSurgeMark(metadata.annotations?.[SURGING]);
  const controller = metadata.ownerReferences?.find((reference) => reference.controller);
  const owner = surge
    ? { kind: 'Deployment', name: surge.deployment }
    : controller && { kind: controller.kind, name: controller.name };
  const holds = (type: string): boolean =>
    status.conditions?.some((condition) => condition.type === type && condition.status === 'True') ?? false;
  const volumes = spec?.volumes ?? [];
  const containers = status.containerStatuses ?? [];
  const deadline = parseTime(metadata.deletionTimestamp);
  const ready = holds('Ready');
  const createdAt = parseTime(metadata.creationTimestamp) ?? 0;
  const changedAt = parseTime(status.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime);
  const mirror = metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  const daemons = mirror || owner?.kind === 'DaemonSet' ? containers : [];
  const waiting = waitingReason(status);
  const isReplica = !mirror && owner?.kind !== 'DaemonSet' && (spec?.restartPolicy ?? 'Always') === 'Always';
  const app = isReplica ? ownerOf({ owner, namespace, labels }) : undefined;
  const inlineDisk = volumes.some((volume) => INLINE_DISKS.some((type) => volume[type]));
  const stays = Boolean(spec?.nodeName) && (mirror || owner?.kind === 'DaemonSet');
  const shared = sharedAmongReplicas(controller?.uid, {
    namespace,
    labels,
    annotations: ownersAnnotations(metadata.annotations),
    owner,
    app: app && [app.kind, app.key].join(' '),
    priorityClass: spec?.priorityClassName,
  });
  // `join` makes one string where a template would keep its parts too, and a slice of it takes no copy.
  const key = [namespace, name].join('/');
  return {
    key,
    namespace: shared.namespace,
    name: key.slice(namespace.length + 1),
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    labels: shared.labels,
    node: spec?.nodeName ? sharedText(spec.nodeName) : undefined,
    phase: status.phase ?? 'Pending',
    ready,
    readyUntil: ready ? undefined : readyUntil(changedAt, status),
    createdAt,
    readyAfter: ready && changedAt ? changedAt - createdAt : undefined,
    // deletionTimestamp is the end of the grace period, not its start.
    terminatingSince: deadline && deadline - (metadata.deletionGracePeriodSeconds ?? 0) * 1000,
    // The kubelet's last act is to cut the grace period to 0. After that only a finalizer keeps the pod.
    unmounting: isFinal(status.phase) && Boolean(metadata.deletionGracePeriodSeconds),
    owner: shared.owner,
    app: shared.app,
    surge,
    mirror,
    hostPID: spec?.hostPID ?? false,
    annotations: shared.annotations,
    priorityClass: shared.priorityClass,
    returning: returningOf(spec?.tolerations),
    demand: toDemand(spec ?? {}, status, { namespace, labels, stays, inlineDisk }),
    claims: orNone(
      volumes.flatMap((volume) =>
        volume.ephemeral ? `${name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
      ),
    ),
    emptyDir: volumes.some((volume) => volume.emptyDir),
    hostPath: volumes.some((volume) => volume.hostPath),
    inlineDisk,
    trouble: ready ? undefined : troubleOf(status, spec?.nodeName),
    failing: waiting !== undefined && !STARTING.includes(waiting),
    containerIDs: orNone(daemons.flatMap(({ containerID }) => containerID ?? [])),
    startedAt: oldestStart(daemons),
    meantFor: owner?.kind === 'DaemonSet' && !spec?.nodeName ? targetOf(spec) : undefined,
    containers: toContainers(spec, status),
    stopping:
      isFinal(status.phase) && holds(ENDED_CONDITION) && containers.some(({ state }) => state?.running),
  };
}

/** A kubelet first reports a pod as not Ready within this long of taking it on. */
const FIRST_REPORT = 2000;

function readyUntil(changedAt: number | undefined, { startTime }: V1PodStatus): number | undefined {
  return changedAt && changedAt > (parseTime(startTime) ?? 0) + FIRST_REPORT ? changedAt : undefined;
}

/** The reasons that a container waits with on its ordinary way to running. */
const STARTING = ['ContainerCreating', 'PodInitializing'];

function waitingReason({
  initContainerStatuses = [],
  containerStatuses = [],
}: V1PodStatus): string | undefined {
  const reasons = [...initContainerStatuses, ...containerStatuses].flatMap(
    ({ state }) => state?.waiting?.reason ?? [],
  );
  return reasons.find((reason) => !STARTING.includes(reason)) ?? reasons[0];
}

/** containerd gives the reason `Unknown` to a container that it finds dead after a boot. */
function oldestStart(containers: V1ContainerStatus[]): number | undefined {
  const starts = containers
    .filter(({ lastState }) => lastState?.terminated?.reason !== 'Unknown')
    .flatMap(({ state }) => parseTime(state?.running?.startedAt) ?? []);
  return starts.length > 0 ? Math.min(...starts) : undefined;
}

/** The DaemonSet controller leaves binding to the scheduler, and names the node in the pod's affinity. */
function targetOf(spec: V1PodSpec | undefined): string | undefined {
  return requiredTerms(spec)?.[0]?.matchFields?.find(({ key }) => key === 'metadata.name')?.values?.[0];
}

function troubleOf(status: V1PodStatus, node: string | undefined): string {
  if (!node) {
    const said = status.conditions?.find(({ type }) => type === 'PodScheduled')?.message;
    return said ? `has no node: ${clusterText(said)}` : 'has no node yet';
  }
  const waiting = waitingReason(status);
  if (waiting) return `is in ${clusterText(waiting)}`;
  return status.phase === 'Pending' ? `is starting on ${node}` : `is not Ready on ${node}`;
}

const isFinal = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed';

/** Whether all its containers have ended for good. */
export const isFinished = (pod: Pod): boolean => isFinal(pod.phase);

/** Whether the pod was created at that time or later. Kubernetes keeps whole seconds. */
export const madeSince = ({ createdAt }: Pod, time: number): boolean => createdAt > time - 1000;

/** Whether the pod does its app's work, as far as Kubernetes can tell. */
export const isServing = (pod: Pod): boolean => pod.ready && !pod.terminatingSince && !isFinished(pod);

/** The kinds that run ReplicaSets, and the label whose value ends the name of each. */
const TEMPLATE_HASHES = [
  ['Rollout', 'rollouts-pod-template-hash'],
  ['Deployment', TEMPLATE_HASH],
] as const;

/** A pod's owner as operators know it: a Deployment or an Argo Rollout, not its ReplicaSet. */
export function ownerOf({
  owner,
  namespace,
  labels,
}: Pick<Pod, 'owner' | 'namespace' | 'labels'>): { kind: string; key: string } | undefined {
  if (!owner) return undefined;
  for (const [kind, label] of owner.kind === 'ReplicaSet' ? TEMPLATE_HASHES : []) {
    const hash = `-${labels[label]}`;
    if (owner.name.endsWith(hash)) return { kind, key: `${namespace}/${owner.name.slice(0, -hash.length)}` };
  }
  return { kind: owner.kind, key: `${namespace}/${owner.name}` };
}

/** Splits the name of an app, such as `Deployment shop/web`. */
export function partsOf(app: string): { kind: string; key: string } {
  const space = app.indexOf(' ');
  return { kind: app.slice(0, space), key: app.slice(space + 1) };
}
