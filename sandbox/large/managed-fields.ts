import type { V1ManagedFieldsEntry } from '@kubernetes/client-node';
import type { Wire } from '../kube/objects.js';

/** When every object of the large cluster was made, and when it became Ready. */
export const CREATED = '2025-11-03T08:15:02Z';
export const STARTED = '2025-11-03T08:15:09Z';

/** The lists that the API server merges item by item, and the field that names an item. */
const LIST_KEYS: Record<string, string> = {
  addresses: 'type',
  conditions: 'type',
  containers: 'name',
  env: 'name',
  hostIPs: 'ip',
  ownerReferences: 'uid',
  podIPs: 'ip',
  ports: 'containerPort',
  volumeMounts: 'mountPath',
  volumes: 'name',
};
/** Objects that have one owner as a whole. */
const ATOMIC = ['fieldRef', 'labelSelector', 'nodeSelector', 'secretKeyRef'];

/** The names of all that is in `value`, as `fieldsV1` has them. */
export function fieldsOf(value: unknown, name = ''): object {
  if (typeof value !== 'object' || value === null || ATOMIC.includes(name)) return {};
  if (!Array.isArray(value)) {
    const present = Object.entries(value).filter(([, inner]) => inner !== undefined);
    return Object.fromEntries(present.map(([field, inner]) => [`f:${field}`, fieldsOf(inner, field)]));
  }
  const key = LIST_KEYS[name];
  if (!key) return {};
  const items = (value as Record<string, unknown>[]).map((item): [string, object] => [
    `k:${JSON.stringify({ [key]: item[key], protocol: item.protocol })}`,
    name === 'ownerReferences' ? {} : { '.': {}, ...fieldsOf(item) },
  ]);
  return { '.': {}, ...Object.fromEntries(items) };
}

/** The entry of `managedFields` by which `manager` owns all that is in `written`. */
export function managedBy(manager: string, written: object): Wire<V1ManagedFieldsEntry> {
  return {
    manager,
    operation: 'Update',
    apiVersion: 'v1',
    time: STARTED,
    fieldsType: 'FieldsV1',
    fieldsV1: fieldsOf(written),
    ...('status' in written && { subresource: 'status' }),
  };
}
