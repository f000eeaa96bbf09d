import type { Node } from '../cluster/node.js';
import { madeSince, type Pod } from '../cluster/pod.js';
import { ByTerm } from '../cluster/term-index.js';
import type { InProgress } from '../selection/selection-state.js';
import { awaitingReplacement, pendingPods, podsToMove } from './displaced.js';
import type { Effort } from './effort.js';
import { Load } from './load.js';
import type { Shape } from './shape.js';
import type { RoomSurvey } from './survey.js';
import { Trial, type Proof } from './trial.js';

type Proofs = Map<Shape, Proof | undefined>;

/** A shape that the drains must place. */
interface Held {
  shape: Shape;
  /** Undefined if it may be left without a node. */
  proof: Proof | undefined;
  /** Any node may be the one that leaves its spread with too few domains. */
  fragile: boolean;
  /** The last gain of the load that matters to it, by its pods or by the nodes that they leave. */
  touchedBy?: readonly Shape[];
}

export interface Attempt {
  trial: Trial;
  /** Those of the node's own shapes that may find no room. */
  failing: Shape[];
  /** A shape of another drain that might lose its room, or some of the little that it has. */
  crowdedOut: Shape | undefined;
}

/** What the nodes in progress have yet to place, kept up to date while a round of selection starts more. */
export class RoomInProgress {
  /** One of the shapes whose claims have yet to be read. */
  unread: Shape | undefined;
  private readonly load = new Load();
  private readonly off: string[] = [];
  private readonly held = new Map<Shape, Held>();
  /** The same in order. Each node that is tried takes a look at thousands. */
  private readonly inOrder: Held[] = [];
  /** The same by the pods that they follow or are spread with. Those may leave a node without needing room. */
  private readonly byTerm = new ByTerm<Held>();
  /** The shapes that may have to wait for a node's return. */
  unplaced: readonly Shape[] = [];
  /** The last node that was tried. If it starts, these proofs need not be made again. */
  private tried: { node: string; proofs: Proofs } | undefined;
  /** The trial in which only the nodes in progress are out. */
  private current: Trial | undefined;

  constructor(
    private readonly survey: RoomSurvey,
    /** The entries that had a slot before this round. */
    before: readonly InProgress[],
    private readonly effort: Effort,
  ) {
    const { cluster } = survey.view;
    const drains = before.filter(({ draining }) => draining).map(({ entry }) => entry);
    const began = before.reduce((earliest, { entry }) => Math.min(earliest, entry.since), Infinity);
    const pending = pendingPods(cluster);
    // Nothing on a pod says which pod it replaces, so its age must do.
    const replacements = new Set(
      pending.filter((pod) => pod.owner && !pod.meantFor && !pod.demand.gated && madeSince(pod, began)),
    );
    const outlook = survey.outlook(before.map(({ entry }) => entry.node));
    const others = pending.filter((pod) => !replacements.has(pod));
    this.load.add(survey.competing(others, outlook));
    this.catchUp(before, [...replacements, ...awaitingReplacement(drains, cluster)]);
  }

  /** Takes in the nodes that `out` has gained since the last call. */
  catchUp(out: readonly InProgress[], evicted: Pod[] = []): void {
    const { survey, off } = this;
    const started = out.slice(off.length).map(({ entry }) => entry.node);
    if (started.length === 0) return;
    const pods = [...evicted, ...started.flatMap((node) => podsToMove(node, survey.view))];
    off.push(...started);
    this.current = undefined;
    this.takeIn(pods.map(survey.shapeOf), started);
  }

  /** What would come of starting the node too, with these pods. */
  tryWith({ name }: Node, shapes: readonly Shape[]): Attempt {
    const { load } = this;
    const { largest } = load;
    const trial = new Trial(this.survey.outlook([...this.off, name]), load, this.effort);
    const proofs = load.with(shapes, () => this.reprove(trial, shapes, largest, [name]));
    this.tried = { node: name, proofs };
    const atRisk = [...proofs]
      .filter(([shape, proof]) => !proof && !shape.otherScheduler)
      .map(([shape]) => shape);
    return {
      trial,
      failing: atRisk.filter((shape) => shapes.includes(shape)),
      crowdedOut: atRisk.find((shape) => this.held.get(shape)?.proof) ?? this.unplacedFitting(name),
    };
  }

  /** A shape that is not sure of room, and of which the node could take a pod. */
  private unplacedFitting(name: string): Shape | undefined {
    const node = this.survey.nodes.get(name);
    return node && this.trial.firstFitting(this.unplaced, node);
  }

  private get trial(): Trial {
    return (this.current ??= new Trial(this.survey.outlook(this.off), this.load, this.effort));
  }

  private takeIn(shapes: readonly Shape[], nodes: readonly string[]): void {
    const { load, held, inOrder, tried } = this;
    const { largest } = load;
    load.add(shapes);
    const fresh =
      nodes.length === 1 && tried && tried.node === nodes[0]
        ? tried.proofs
        : this.reprove(this.trial, shapes, largest, nodes);
    this.tried = undefined;
    for (const { proof } of inOrder) if (proof) proof.margin -= shapes.length + nodes.length * proof.perNode;
    for (const [shape, proof] of fresh) (held.get(shape) ?? this.hold(shape)).proof = proof && { ...proof };
    this.unplaced = inOrder
      .filter(({ shape, proof }) => !proof && !shape.otherScheduler)
      .map(({ shape }) => shape);
    this.unread ??= shapes.find(({ awaitsClaims }) => awaitsClaims);
  }

  private hold(shape: Shape): Held {
    const { affinity, spread } = shape.demand;
    const fragile = spread.some(({ honorsTaints, minDomains }) => honorsTaints && minDomains > 1);
    const held: Held = { shape, proof: undefined, fragile, touchedBy: undefined };
    for (const term of [...affinity, ...spread]) this.byTerm.add(term, held);
    this.held.set(shape, held);
    this.inOrder.push(held);
    return held;
  }

  private reprove(
    trial: Trial,
    gained: readonly Shape[],
    largest: Load['largest'],
    nodes: readonly string[],
  ): Proofs {
    const shapes = new Set([...gained, ...this.outdated(gained, largest, nodes)]);
    return new Map(
      [...shapes].map((shape) => [shape, shape.otherScheduler ? undefined : trial.prove(shape)]),
    );
  }

  /** The shapes whose proofs do not cover the pods that the load has just gained, and the loss of their nodes. */
  private outdated(gained: readonly Shape[], largest: Load['largest'], nodes: readonly string[]): Shape[] {
    for (const shape of new Set(gained)) {
      for (const other of this.load.relatedTo(shape)) {
        const held = this.held.get(other);
        if (held) held.touchedBy = gained;
      }
    }
    const { survey } = this;
    for (const pod of this.inOrder.length > 0
      ? nodes.flatMap((name) => survey.view.cluster.podsOn(name))
      : []) {
      const watching = this.byTerm.maySelect(pod);
      const leaves = watching.length > 0 && survey.nodes.leaves(pod);
      for (const held of watching)
        if (leaves || held.shape.demand.spread.some(({ honorsTaints }) => honorsTaints))
          held.touchedBy = gained;
    }
    const grew = this.load.largest !== largest;
    const found = [];
    for (const { shape, proof, fragile, touchedBy } of this.inOrder) {
      if (!proof) continue;
      if (
        grew ||
        fragile ||
        touchedBy === gained ||
        proof.margin < gained.length + nodes.length * proof.perNode
      )
        found.push(shape);
    }
    return found;
  }
}
