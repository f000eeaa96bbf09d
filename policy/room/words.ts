import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { ownerOf, type Pod } from '../cluster/pod.js';
import { allows } from './shape.js';
import { mostAway, type RoomSurvey, type Shortage } from './survey.js';

/** Pods come and go during a drain, so a message that is to stay the same names their owner. */
export const ownerName = (pod: Pod): string => ownerOf(pod)?.key ?? pod.key;

/** What would make room for these pods of a node. It names the nodes that someone else has cordoned. */
function remedyFor(
  node: Node,
  pods: readonly Pod[],
  survey: RoomSurvey,
): { cordons: string; remedy: string } {
  const shapes = [...new Set(pods.map(survey.shapeOf))];
  const names = survey.nodes.cordoned
    .filter((other) => other.name !== node.name && shapes.some((shape) => allows(other, shape)))
    .map(({ name }) => name)
    .sort();
  if (names.length === 0)
    return { cordons: '', remedy: 'Add a node that those pods may run on, or lower their requests.' };
  return {
    cordons: ` (someone else has cordoned ${listSome(names)})`,
    remedy: `Uncordon ${listSome(names)}, or add a node that those pods may run on.`,
  };
}

export function shortageBlocker(
  node: Node,
  { budget, pods, fitting }: Shortage,
  survey: RoomSurvey,
): Blocker {
  const { cordons, remedy } = remedyFor(node, pods, survey);
  return {
    kind: 'Room',
    object: budget.key,
    message: `budget ${budget.key} lets ${mostAway(budget)} of its ${pods.length} pods here be away, and other nodes have room for ${fitting === 0 ? 'none' : `only ${fitting}`}${cordons}, so the node is tried last and alone`,
    remedy: `${remedy} Relaxing the budget also helps.`,
  };
}

/** Why the node goes last and alone, if a budget is short of room. */
export const shortageBlockers = (node: Node, survey: RoomSurvey): Blocker[] =>
  survey.shortages(node).map((shortage) => shortageBlocker(node, shortage, survey));

export interface RoomWarning extends Omit<Blocker, 'kind'> {
  node: string;
  kind: 'NoRoom' | 'UnknownRoom';
}

/** What `add` and `plan` say of a node's room. */
export function roomWarnings(node: Node, survey: RoomSurvey): RoomWarning[] {
  if (!survey.view.settings.limits.keepRoom) return [];
  const warnings: RoomWarning[] = [];
  const unplaced = survey.unplacedPods(node);
  const keys = unplaced.map(({ key }) => key).sort();
  if (keys[0] !== undefined) {
    const { cordons, remedy } = remedyFor(node, unplaced, survey);
    const message = `no other node is sure to have room for ${listSome(keys)}${cordons}, so ${keys.length === 1 ? 'it' : 'they'} may wait for this node's return`;
    warnings.push({ node: node.name, kind: 'NoRoom', object: keys[0], message, remedy });
  }
  const [first, ...more] = survey.unknownPods(node).sort((a, b) => (a.pod.key < b.pod.key ? -1 : 1));
  if (first) {
    const apps = [...new Set([first, ...more].map(({ pod }) => ownerName(pod)))];
    warnings.push({
      node: node.name,
      kind: 'UnknownRoom',
      object: first.pod.key,
      message: `the room for ${listSome(apps)} is unknown (pod ${first.pod.key} ${first.reason}), so nodes with pods of the same app go one at a time`,
      remedy: 'Check yourself that those pods can run elsewhere. `limits.keepRoom: false` lifts the limit.',
    });
  }
  return warnings;
}
