import { listSome, type Blocker } from './blocker.js';
import type { Node } from './cluster/node.js';
import { isFinished, type Pod } from './cluster/pod.js';
import { budgetBlocker, closedBudgets, needsOf, neverOpens } from './drain/budgets.js';
import { nodeBlockers } from './drain/node-blockers.js';
import type { Scene } from './drain/scene.js';
import { treatmentOf } from './drain/treatment.js';

/** The gravest first. */
const WARNING_KINDS = ['NeverDrains', 'NoController', 'AllReplicas', 'EmptyDir'] as const;

/** Something that an operator should know about a node before it is drained. */
export interface Warning extends Omit<Blocker, 'kind'> {
  node: string;
  kind: (typeof WARNING_KINDS)[number];
}

/** Orders warnings, so that a list which is cut short keeps those that matter. */
export const gravestFirst = (a: Warning, b: Warning): number =>
  WARNING_KINDS.indexOf(a.kind) - WARNING_KINDS.indexOf(b.kind);

const appOf = ({ namespace, owner }: Pod): string | undefined =>
  owner && owner.kind !== 'Job' ? `${owner.kind} ${namespace}/${owner.name}` : undefined;

/** Makes the function that gives a node's warnings. It reads all pods once, so make one for many nodes. */
export function warner(scene: Scene): (node: Node) => Warning[] {
  /** The one node that holds all of an app's pods, or null if they are spread. */
  const homes = new Map<string, string | null>();
  for (const pod of scene.cluster.pods.values()) {
    const app = appOf(pod);
    if (!app || !pod.node || isFinished(pod) || pod.terminatingSince) continue;
    homes.set(app, homes.has(app) && homes.get(app) !== pod.node ? null : pod.node);
  }

  return (node) => {
    const pods = scene.cluster.podsOn(node.name);
    const evicted = pods.filter((pod) => treatmentOf(pod, scene.settings) === 'evict');
    const never = [
      ...nodeBlockers(node, pods, scene).filter(
        ({ kind }) => kind === 'MultipleBudgets' || kind === 'NoBootID',
      ),
      ...closedBudgets(needsOf(pods, scene))
        .filter(neverOpens)
        .map((budget) => budgetBlocker(budget, scene)),
    ];
    const warnings = never.map(({ object, message, remedy }): Warning => {
      return {
        node: node.name,
        kind: 'NeverDrains',
        object,
        message: `it can never drain: ${message}`,
        remedy,
      };
    });
    const warn = (
      kind: Warning['kind'],
      names: string[],
      text: (some: string) => string,
      remedy: string,
    ): void => {
      const [object] = names.sort();
      if (object === undefined) return;
      warnings.push({
        node: node.name,
        kind,
        object: object.replace(/^\S+ /, ''),
        message: text(listSome(names)),
        remedy,
      });
    };
    const keys = (test: (pod: Pod) => boolean): string[] => evicted.filter(test).map(({ key }) => key);
    warn(
      'NoController',
      keys(({ owner }) => !owner),
      (some) => `nothing will replace ${some}, with no controller`,
      'Give such pods a controller, or hold the node with `rebootq/hold`.',
    );
    warn(
      'AllReplicas',
      [...new Set(evicted.flatMap((pod) => appOf(pod) ?? []))].filter((app) => homes.get(app) === node.name),
      (some) => `every replica of ${some} is on this node`,
      'Spread replicas over nodes, and give them a budget.',
    );
    warn(
      'EmptyDir',
      keys(({ emptyDir }) => emptyDir),
      (some) => `the emptyDir data of ${some} will be lost`,
      'Save what matters first.',
    );
    return warnings;
  };
}
