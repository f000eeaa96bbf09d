import type { Settings } from '../../settings/schema.js';
import type { DefaultBudget } from '../apps/default-budget.js';
import type { Budget } from '../cluster/budget.js';
import type { Node } from '../cluster/node.js';
import type { Pod } from '../cluster/pod.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { runningCommands, type RunningCommands } from '../drain/running-commands.js';
import { isControlPlane, isDown, membersOf } from '../membership.js';
import { poolOf } from '../pools.js';
import type { Entry } from '../queue/entry.js';
import { RoomSurvey } from '../room/survey.js';

/**
 * All that selection works out from a look at every node. It is good for as long as no node, pod or budget's selector
 * changes, and no entry comes to need a person. A forecast keeps one for thousands of rounds.
 */
export class NodeSurvey {
  readonly all: readonly Node[];
  readonly members: readonly Node[];
  /** The members that are down. */
  readonly down: readonly Node[];
  readonly running: RunningCommands;
  readonly room: RoomSurvey;
  /** By the settings of a pool, the default budgets of the apps that have no shortfall. Time does not change those. */
  readonly defaultBudgets = new Map<Settings, Map<string, DefaultBudget>>();
  private readonly unhealthy = new Map<string, readonly Pod[]>();
  private controlPlaneNodes: readonly Node[] | undefined;
  private sizesByPool: ReadonlyMap<string, number> | undefined;
  private readonly sizesByLabel = new Map<string, ReadonlyMap<string, number>>();

  constructor(
    private readonly view: ClusterView,
    entries: readonly Entry[],
  ) {
    this.all = [...view.cluster.nodes.values()];
    this.members = membersOf(view.cluster, view.settings);
    this.down = this.members.filter(isDown);
    this.running = runningCommands(this.all);
    this.room = new RoomSurvey(view, entries);
  }

  /** Members or not. */
  get controlPlane(): readonly Node[] {
    return (this.controlPlaneNodes ??= this.all.filter((node) => isControlPlane(node, this.view.settings)));
  }

  unhealthyUnder(budget: Budget): readonly Pod[] {
    let pods = this.unhealthy.get(budget.key);
    if (!pods) this.unhealthy.set(budget.key, (pods = this.view.cluster.unhealthyUnder(budget)));
    return pods;
  }

  /** How many members each pool has. Those of no pool have the empty string. */
  get poolSizes(): ReadonlyMap<string, number> {
    return (this.sizesByPool ??= this.count((node) => poolOf(node, this.view.settings)?.name ?? ''));
  }

  /** How many members have each value of the label. Those without it have the empty string. */
  groupSizes(label: string): ReadonlyMap<string, number> {
    const sizes = this.sizesByLabel.get(label) ?? this.count(({ labels }) => labels[label] ?? '');
    this.sizesByLabel.set(label, sizes);
    return sizes;
  }

  private count(keyOf: (node: Node) => string): Map<string, number> {
    const counts = new Map<string, number>();
    for (const key of this.members.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
    return counts;
  }
}
