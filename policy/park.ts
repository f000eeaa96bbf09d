// The rules for a node that is parked.
import type { Settings } from '../settings/schema.js';
import { listSome, type Blocker } from './blocker.js';
import {
  daemonBaseline,
  daemonsAmong,
  readyStaticPods,
  unreadyDaemons,
  type Daemon,
} from './boot/daemons.js';
import type { Node } from './cluster/node.js';
import { isFinished, type Pod } from './cluster/pod.js';
import { treatmentOf } from './drain/treatment.js';
import { MARK, OUT_OF_SERVICE, type Fence, type Mark } from './marks/marks.js';
import { markPatch, outOfServicePatch, type NodePatch } from './marks/patches.js';
import { isControlPlane } from './membership.js';
import type { EntrySpec } from './queue/entry.js';

export type Parked = NonNullable<Mark['parked']>;

/** What must be Ready again before the node is returned. On a node that is down nothing is Ready, so all of it counts. */
export function parkedState(
  { node, pods }: { node: Node; pods: readonly Pod[] },
  atCordon: readonly Daemon[],
  settings: Settings,
  since: number,
): Parked {
  const wereReady = [
    ...[...atCordon, ...daemonsAmong(pods)].flatMap(({ set, ready }) => (ready || !node.ready ? set : [])),
    ...(isControlPlane(node, settings)
      ? readyStaticPods(node.ready ? pods : pods.map((pod) => ({ ...pod, ready: true })))
      : []),
  ];
  return {
    since,
    daemons: Object.keys(daemonBaseline(pods, wereReady)),
    unready: unreadyDaemons(pods, wereReady),
  };
}

/** A parked node need not have rebooted, so its DaemonSets are awaited as after a fence that knew no container. */
export function awaitedAfterPark({ request, bootID }: EntrySpec, { since, daemons, unready }: Parked): Fence {
  const baseline = Object.fromEntries(daemons.map((set) => [set, []]));
  return { request, retry: 0, run: 0, nonce: '', since, bootID, readiness: '', daemons: baseline, unready };
}

const isTainted = ({ taints }: Node): boolean => taints.some(({ key }) => key === OUT_OF_SERVICE);

/** The cluster notices a machine that was turned off well within this time. */
const NOTICED_WITHIN = 5 * 60_000;

/** Whether the cluster agrees with a person's word that the node is off. That word says nothing of a later outage. */
const isSaidToBeOff = (node: Node, word: EntrySpec['poweredOff']): boolean =>
  word?.uid === node.uid && !node.ready && node.readySince <= word.at + NOTICED_WITHIN;

/** The next edit that a parked node needs, if any. The taint, which makes Kubernetes detach volumes by force, is set only once. */
export function parkPatch(
  node: Node,
  mark: Mark,
  { poweredOff }: EntrySpec,
  { parked, returning }: { parked: Parked; returning: boolean },
): NodePatch | undefined {
  if (!mark.parked) return markPatch({ ...mark, parked });
  if (returning) return node.ready && mark.outOfService ? outOfServicePatch(node, mark, false) : undefined;
  const isOff = isSaidToBeOff(node, poweredOff) && mark.outOfService === undefined;
  return isOff && !isTainted(node) ? outOfServicePatch(node, mark, true) : undefined;
}

/** What an operator should know of a parked node. */
export function parkedBlockers(
  { node, pods }: { node: Node | undefined; pods: readonly Pod[] },
  { node: name, poweredOff }: EntrySpec,
  settings: Settings,
): Blocker[] {
  const left = pods
    .filter((pod) => !isFinished(pod) && treatmentOf(pod, settings) !== 'stay')
    .map(({ key }) => key)
    .sort();
  if (!node || left.length === 0) return [];
  const which = `${left.length === 1 ? 'pod' : 'pods'} ${listSome(left, 10)}`;
  const remedy = node.ready
    ? `The node is Ready. Move them before you work on it, as with \`kubectl drain ${name}\`.`
    : isSaidToBeOff(node, poweredOff) || isTainted(node)
      ? 'The node is marked as out of service, so Kubernetes is about to move them.'
      : `The node may only be cut off, and still be writing, so do not delete the Node. Once you know that it is off, run \`rebootq park ${name} --powered-off\`.`;
  const message = `${which} ${left.length === 1 ? 'was' : 'were'} not seen to stop`;
  return [{ kind: 'NotStopped', object: name, message, remedy }];
}

/** All that the edits and the blockers of a parked node depend on, as a text to compare. */
export function parkedFacts({ node, pods }: { node: Node | undefined; pods: readonly Pod[] }): string {
  const unfinished = pods.filter((pod) => !isFinished(pod)).map(({ key }) => key);
  const own = node && [
    node.uid,
    node.ready,
    node.readySince,
    node.unschedulable,
    isTainted(node),
    node.annotations[MARK],
  ];
  return JSON.stringify([own, unfinished.sort()]);
}

/** Why a node that is being unparked is not Ready, if it is not. */
export function notReadyToReturn(name: string, node: Node | undefined): Blocker | undefined {
  if (node?.ready) return undefined;
  return {
    kind: 'Boot',
    object: name,
    message: `it is being unparked, and ${node ? 'is not Ready yet' : 'has yet to register again'}`,
    remedy: `Power it on. If it is not coming back, \`rebootq unpark ${name} --force\` ends the entry and leaves the node cordoned.`,
  };
}
