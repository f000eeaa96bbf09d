import type { V1Node, V1ObjectMeta, V1Pod } from '@kubernetes/client-node';

/** A Kubernetes type as JSON has it, with strings for times. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

/** Any object that the API server has stored. */
export interface Stored {
  metadata: Wire<V1ObjectMeta> & { name: string; uid: string; resourceVersion: string };
}

/** A stored node. */
export type Node = Stored & Required<Pick<Wire<V1Node>, 'spec' | 'status'>>;

/** A stored pod. */
export type Pod = Stored & Required<Pick<Wire<V1Pod>, 'spec' | 'status'>>;

/** Labels or annotations. */
export type Labels = Record<string, string>;

/** Whether a node or a pod has the condition Ready. */
export function isReady({ status }: Node | Pod): boolean {
  return status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/** Whether a pod's phase is final. */
export function isFinished(pod: Pod): boolean {
  return pod.status.phase === 'Succeeded' || pod.status.phase === 'Failed';
}

/** The kind of a pod's controller. */
export function ownerKind(pod: Pod): string | undefined {
  return pod.metadata.ownerReferences?.find((owner) => owner.controller)?.kind;
}

/** Whether this is a pod through which rebootq reboots a node. */
export function isRebootPod(pod: Pod): boolean {
  return pod.metadata.labels?.['rebootq/reboot-pod'] !== undefined;
}

/** `namespace/name`. */
export function podKey({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** A pod's path in the API. */
export function podPath({ metadata }: Pod): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

/** A node's path in the API. */
export function nodePath(name: string): string {
  return `/api/v1/nodes/${name}`;
}

/** The path of the collection that holds objects of a kind. */
export function collectionPath(apiVersion: string, kind: string, namespace?: string): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}
