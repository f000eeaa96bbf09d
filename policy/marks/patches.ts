import type { V1Taint } from '@kubernetes/client-node';
import { SCALE_DOWN_DISABLED, type Node } from '../cluster/node.js';
import type { Ticket } from '../queue/entry.js';
import {
  EXCLUDE_FROM_LOAD_BALANCERS,
  FENCE,
  isSteered,
  LEFT_CORDONED,
  MARK,
  markOf,
  WAITING,
  type Fence,
  type Mark,
} from './marks.js';

/** An edit of a node, in which null removes. It is applied only to the version that it was made from. */
export interface NodePatch {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  spec?: { unschedulable?: true | null; taints?: V1Taint[] };
}

const othersTaints = (node: Node, queue: string): V1Taint[] =>
  node.taints.filter(({ key, value }) => key !== WAITING || value !== queue);

/** The cordon and the mark that says whose it is, together. A mark that the queue has there is carried on. */
export function cordonPatch(node: Node, queue: string, ticket: Ticket, grant: number): NodePatch {
  const before = markOf(node, queue);
  const scaleDown = node.annotations[SCALE_DOWN_DISABLED];
  const { request, reason, requestedBy, expectKernel } = ticket;
  const mark: Mark = {
    queue,
    request,
    grant,
    cordon: !node.unschedulable || (before?.cordon ?? false),
    scaleDown: scaleDown === 'true' ? before?.scaleDown : (scaleDown ?? null),
    excludedAt: before?.excludedAt,
    reason,
    requestedBy,
    expectKernel,
  };
  return {
    annotations: {
      [MARK]: JSON.stringify(mark),
      [FENCE]: null,
      [SCALE_DOWN_DISABLED]: 'true',
      ...(!node.unschedulable && { [LEFT_CORDONED]: null }),
    },
    spec: { unschedulable: true, ...(isSteered(node, queue) && { taints: othersTaints(node, queue) }) },
  };
}

/** Takes the node out of load balancers, and notes that the label is the queue's. */
export const excludePatch = (mark: Mark, now: number): NodePatch => ({
  annotations: { [MARK]: JSON.stringify({ ...mark, excludedAt: now }) },
  labels: { [EXCLUDE_FROM_LOAD_BALANCERS]: 'rebootq' },
});

/** Sets the fence, or with none takes it off. */
export const fencePatch = (fence: Fence | undefined): NodePatch => ({
  annotations: { [FENCE]: fence ? JSON.stringify(fence) : null },
});

/** Takes off what the mark says is the queue's, and nothing that someone has changed since. */
export function restorePatch(node: Node, mark: Mark): NodePatch {
  const ownsScaleDown = mark.scaleDown !== undefined && node.annotations[SCALE_DOWN_DISABLED] === 'true';
  const ownsExclusion =
    mark.excludedAt !== undefined && node.labels[EXCLUDE_FROM_LOAD_BALANCERS] === 'rebootq';
  return {
    annotations: {
      [MARK]: null,
      [FENCE]: null,
      ...(ownsScaleDown && { [SCALE_DOWN_DISABLED]: mark.scaleDown }),
    },
    ...(ownsExclusion && { labels: { [EXCLUDE_FROM_LOAD_BALANCERS]: null } }),
    ...(mark.cordon && { spec: { unschedulable: null } }),
  };
}

/** Gives up on a node that was not seen to come back: only the cordon stays, with the reason. */
export function leaveCordonedPatch(node: Node, mark: Mark | undefined, why: string): NodePatch {
  const restore = mark && restorePatch(node, mark);
  return {
    ...restore,
    annotations: { ...restore?.annotations, [FENCE]: null, [LEFT_CORDONED]: why },
    spec: { unschedulable: true },
  };
}

/** What an idle node needs so that its steering taint and left-cordoned note are right, if anything. */
export function tidyPatch(node: Node, queue: string, steer: boolean): NodePatch | undefined {
  const uncordoned = !node.unschedulable && LEFT_CORDONED in node.annotations;
  // A node may have only one taint of a key and effect, so another queue's stands in for ours.
  const retaint = steer ? !node.taints.some(({ key }) => key === WAITING) : isSteered(node, queue);
  if (!uncordoned && !retaint) return undefined;
  const ours = steer ? [{ key: WAITING, value: queue, effect: 'PreferNoSchedule' }] : [];
  return {
    ...(uncordoned && { annotations: { [LEFT_CORDONED]: null } }),
    ...(retaint && { spec: { taints: [...othersTaints(node, queue), ...ours] } }),
  };
}
