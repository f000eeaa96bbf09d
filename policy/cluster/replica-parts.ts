import type { Annotations } from './annotations.js';
import { sharedValues } from './sharing.js';

/** What the pods of one controller mostly have in common. */
export interface ReplicaParts {
  namespace: string;
  labels: Record<string, string>;
  annotations: Annotations;
  owner: { kind: string; name: string } | undefined;
  app: string | undefined;
  priorityClass: string | undefined;
}

const firstOfController = sharedValues<ReplicaParts>();

/** Equal strings are not one string in memory unless they are made so. */
const either = <T>(own: T, other: T): T => (own === other ? other : own);

/** `other` if the two are equal, order and all. Otherwise a copy of `own` with as many of the other's strings as it can have. */
function sharedRecord<T extends Readonly<Record<string, string>>>(own: T, other: T | undefined): T {
  if (!other || own === other) return own;
  const [keys, others] = [Object.keys(own), Object.keys(other)];
  if (keys.length === others.length && keys.every((key, at) => key === others[at] && own[key] === other[key]))
    return other;
  return Object.fromEntries(keys.map((key) => [key, either(own[key], other[key])])) as T;
}

/** The same parts, made of the objects and strings of an earlier pod of the controller wherever they are equal. */
export function sharedAmongReplicas(controllerUid: string | undefined, own: ReplicaParts): ReplicaParts {
  if (!controllerUid) return own;
  // The labels are copied, since the object that they came in is its caller's to change.
  const first = firstOfController(controllerUid, () => ({ ...own, labels: { ...own.labels } }));
  return {
    namespace: either(own.namespace, first.namespace),
    labels: sharedRecord(own.labels, first.labels),
    annotations: sharedRecord(own.annotations, first.annotations),
    owner: own.owner && sharedRecord(own.owner, first.owner),
    app: either(own.app, first.app),
    priorityClass: either(own.priorityClass, first.priorityClass),
  };
}
