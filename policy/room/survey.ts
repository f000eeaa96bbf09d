import type { Budget } from '../cluster/budget.js';
import type { Node } from '../cluster/node.js';
import type { Pod } from '../cluster/pod.js';
import { needsOf, type Need } from '../drain/budgets.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { needsPerson, type Entry } from '../queue/entry.js';
import { anchorsOf } from './anchors.js';
import { pendingPods, podsToMove } from './displaced.js';
import { EFFORT, type Effort } from './effort.js';
import { Load } from './load.js';
import type { Outlook } from './neighbours.js';
import { Nodes } from './nodes.js';
import { Openings } from './openings.js';
import { allows, Shapes, type Shape } from './shape.js';
import { Trial } from './trial.js';

/** To look at so few nodes is quicker than to remember the answer. */
const FEW_NODES = 16;

/** A budget that would close for good in the middle of a node's drain. */
export interface Shortage {
  budget: Budget;
  /** Its pods on the node. */
  pods: Pod[];
  /** How many of them have room elsewhere. */
  fitting: number;
}

export type Needs = ReadonlyMap<string, Need>;

/** How many pods the budget lets be away when all are healthy. */
export const mostAway = ({ allowed, expected, desired }: Budget): number =>
  Math.max(allowed, expected - desired);

/**
 * Answers for one node at a time what room its pods have, once every node in progress is back. Make one for many
 * nodes. It is good for as long as the cluster does not change.
 */
export class RoomSurvey {
  private readonly shapes: Shapes;
  private allNodes: Nodes | undefined;
  private pending: Load | undefined;
  private readonly unplaced = new Map<string, Pod[]>();
  private readonly sharing = new Map<string, boolean>();

  /** The nodes of overdue `entries` are not expected back. Those that are `starting` count as in progress. */
  constructor(
    readonly view: ClusterView,
    private readonly entries: readonly Entry[] = [],
    private readonly starting: readonly string[] = [],
  ) {
    this.shapes = new Shapes(view.cluster);
  }

  get nodes(): Nodes {
    return (this.allNodes ??= new Nodes(this.view, {
      back: true,
      starting: this.starting,
      lost: this.entries.filter(needsPerson).map(({ node }) => node),
    }));
  }

  readonly shapeOf = (pod: Pod): Shape => this.shapes.of(pod);

  outlook(off: Iterable<string>): Outlook {
    return { cluster: this.view.cluster, nodes: this.nodes, off: new Set(off), drained: true };
  }

  /** Those of the pods that could be scheduled at once. The others take no room from anyone. */
  competing(pods: readonly Pod[], outlook: Outlook): Shape[] {
    const shapes = pods.filter(({ demand }) => !demand.gated && !demand.unmodelled).map(this.shapeOf);
    const fitting = new Set([...new Set(shapes)].filter((shape) => new Openings(shape, outlook).exist));
    return shapes.filter((shape) => fitting.has(shape));
  }

  /** Whether some node allows both shapes, be it full or cordoned. */
  shareANode(a: Shape, b: Shape, effort: Effort): boolean {
    const [ofA, ofB] = [this.nodes.worthTrying(a), this.nodes.worthTrying(b)];
    const nodes = ofA.length < ofB.length ? ofA : ofB;
    const key = nodes.length > FEW_NODES ? `${a.reach}\n${b.reach}` : undefined;
    effort.left -= EFFORT.visit;
    let shared = key === undefined ? undefined : this.sharing.get(key);
    if (shared !== undefined) return shared;
    shared = nodes.some((node) => ((effort.left -= EFFORT.visit), allows(node, a) && allows(node, b)));
    if (key !== undefined) this.sharing.set(key, shared);
    return shared;
  }

  /** Whether the start of one node could take room from the pods of another, which waits for some. */
  compete(starting: Node, waiting: Node): boolean {
    return podsToMove(waiting.name, this.view).some((pod) => allows(starting, this.shapeOf(pod)));
  }

  /** The trial in which only this node is out. */
  alone({ name }: Node, effort?: Effort): Trial {
    this.pending ??= new Load(this.competing(pendingPods(this.view.cluster), this.outlook([])));
    return new Trial(this.outlook([name]), this.pending, effort);
  }

  /**
   * The node's pods that may find no other node, and then wait for its return. Where pods of several apps compete for
   * too few places, the scheduler decides which are left over, so each app has its worst case here.
   */
  unplacedPods(node: Node): Pod[] {
    const pods = this.unplaced.get(node.name) ?? this.findUnplaced(node);
    this.unplaced.set(node.name, pods);
    return pods;
  }

  private findUnplaced(node: Node): Pod[] {
    const pods = podsToMove(node.name, this.view);
    if (pods.length === 0) return [];
    const shapes = pods.map(this.shapeOf);
    const trial = this.alone(node);
    return trial.failingAmong(shapes).flatMap((shape) => {
      const alike = pods.filter((_, i) => shapes[i] === shape);
      const others = shapes.filter((other) => other !== shape);
      let fitting = alike.length - 1;
      while (fitting > 0 && trial.failsWith(shape, [...others, ...Array<Shape>(fitting).fill(shape)]))
        fitting--;
      return alike.slice(fitting);
    });
  }

  /** The node's pods whose room the model cannot tell, each with the reason, which reads on from its name. */
  unknownPods({ name }: Node): { pod: Pod; reason: string }[] {
    const doubtful = podsToMove(name, this.view).filter(
      ({ demand, claims }) => demand.unmodelled ?? claims.length > 0,
    );
    return doubtful.flatMap((pod) => {
      const reason = pod.demand.unmodelled ?? this.shapeOf(pod).unknown;
      return reason ? [{ pod, reason }] : [];
    });
  }

  /** The budgets of which the node has more pods than may be away at once, so that some must first run elsewhere. */
  budgetsNeedingRoom(
    { name }: Node,
    needs: Needs = needsOf(this.view.cluster.podsOn(name), this.view),
  ): Omit<Shortage, 'fitting'>[] {
    const { view } = this;
    return [...needs.values()]
      .filter(({ budget, pods }) => mostAway(budget) > 0 && pods > mostAway(budget))
      .map(({ budget }) => ({
        budget,
        pods: podsToMove(name, view).filter((pod) => needsOf([pod], view).has(budget.key)),
      }));
  }

  /** The budgets that cannot let all their pods leave the node, even if those leave first with the pods they need. */
  shortages(node: Node, needs?: Needs, effort?: Effort): Shortage[] {
    if (!this.view.settings.limits.keepRoom) return [];
    return this.budgetsNeedingRoom(node, needs).flatMap(({ budget, pods }) => {
      const anchors = anchorsOf(pods, podsToMove(node.name, this.view));
      const fitting = this.alone(node, effort).countFitting(
        pods.map(this.shapeOf),
        anchors.map(this.shapeOf),
      );
      return pods.length - fitting > mostAway(budget) ? [{ budget, pods, fitting }] : [];
    });
  }

  /**
   * The budgets of `shortages`, and the ones whose pods have room only until the node's other pods take it. A pod that
   * is leaving or has no node still counts, so that a drain which resumes on another worker finds the same budgets.
   */
  budgetsToDrainFirst(node: Node): Budget[] {
    const { view } = this;
    if (!view.settings.limits.keepRoom) return [];
    const isBetweenNodes = (pod: Pod): boolean =>
      !pod.node || (pod.node === node.name && pod.terminatingSince !== undefined);
    const needs = needsOf(view.cluster.podsOn(node.name), view);
    for (const need of needs.values())
      need.pods += view.cluster.unhealthyUnder(need.budget).filter(isBetweenNodes).length;
    const needing = this.budgetsNeedingRoom(node, needs);
    const atRisk = new Set(needing.length > 0 ? this.unplacedPods(node).map(this.shapeOf) : []);
    return needing
      .filter(({ pods }) => pods.some((pod) => atRisk.has(this.shapeOf(pod))))
      .map(({ budget }) => budget);
  }
}
