import { resolveAmount } from '../../values/amount.js';
import { listSome, type Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { needsPerson } from '../queue/entry.js';
import type { Slot } from '../queue/entry.js';
import type { Limit, SelectionState } from '../selection/selection-state.js';
import { podsToMove } from './displaced.js';
import { EFFORT } from './effort.js';
import { RoomInProgress, type Attempt } from './in-progress.js';
import type { Shape } from './shape.js';
import { RoomSurvey } from './survey.js';
import { ownerName } from './words.js';

const room = (object: string, message: string, remedy?: string): Blocker => ({
  kind: 'Room',
  object,
  message,
  ...(remedy && { remedy }),
});

const MORE_ROOM = 'More spare capacity lets more nodes go at once.';
const LIFT =
  'Set `limits.keepRoom: false` if such nodes may go together, as when an autoscaler adds nodes on demand.';

/** A node starts only if its pods fit on the nodes that stay in service, with all that other drains have yet to place. */
export const roomLimit: Limit = (state) => {
  if (!state.settings.limits.keepRoom) return { holds: () => undefined };
  const round = new RoomRound(state);
  return {
    effect: 'passOver',
    readsPods: true,
    holds: ({ node }) => round.blocker(node),
    note: ({ node }) => round.note(node),
  };
};

/** An overdue node may never come back, so nothing waits for its room. */
export const comingBack = (out: SelectionState['out']): SelectionState['out'] =>
  out.filter(({ entry }) => !needsPerson(entry));

class RoomRound {
  private readonly slots: number;
  /** The entries that had a slot before this round. */
  private readonly before: SelectionState['out'];
  private inProgress: RoomInProgress | undefined;
  private later: { out: number; survey: RoomSurvey } | undefined;

  constructor(private readonly state: SelectionState) {
    this.slots = resolveAmount(state.settings.limits.maxConcurrent, state.members.length, 1);
    this.before = comingBack(state.out);
  }

  blocker(node: Node): Blocker | undefined {
    if (this.state.out.length >= this.slots) return undefined;
    const out = comingBack(this.state.out);
    if (out.length === 0) return this.whenFirst(node);
    const blocker = this.state.effort.left < 0 ? undefined : this.besideOthers(node, out);
    return this.state.effort.left < 0
      ? room(
          'limits.keepRoom',
          'the check of room has reached its limit of work for one decision, and cannot tell yet that it may join the nodes in progress',
        )
      : blocker;
  }

  note(node: Node): Pick<Slot, 'shortOfRoom' | 'unknownRoom'> {
    const unknownRoom = this.unknownApps(node);
    return {
      ...(this.state.room.shortages(node).length > 0 && { shortOfRoom: true }),
      ...(unknownRoom.length > 0 && { unknownRoom }),
    };
  }

  /** With nothing to wait for, room only decides whether the node must go last. */
  private whenFirst(node: Node): Blocker | undefined {
    const { room: survey, cluster } = this.state;
    if (!cluster.podsOn(node.name).some(({ claims }) => claims.length > 0)) return undefined;
    return unread(survey.budgetsNeedingRoom(node).flatMap(({ pods }) => pods.map(survey.shapeOf)));
  }

  private besideOthers(node: Node, out: SelectionState['out']): Blocker | undefined {
    const { room: survey } = this.state;
    const alone = out.find(({ slot }) => slot.shortOfRoom)?.entry.node;
    if (alone !== undefined)
      return room(
        alone,
        `${alone} is in progress and goes alone, since a budget's pods there are short of room`,
      );
    const shapes = podsToMove(node.name, this.state).map(survey.shapeOf);
    this.inProgress ??= new RoomInProgress(survey, this.before, this.state.effort);
    this.inProgress.catchUp(out);
    const { inProgress } = this;
    const early =
      unread(shapes) ??
      unread(inProgress.unread ? [inProgress.unread] : []) ??
      this.sharesUnknownApp(node, out);
    if (early) return early;
    const attempt = inProgress.tryWith(node, shapes);
    return this.lacksRoom(node, shapes, attempt, inProgress) ?? crowdsOut(attempt.crowdedOut);
  }

  /** Why the node waits, if some of its pods may not fit now. Those that would not fit later either do not hold it up. */
  private lacksRoom(
    node: Node,
    shapes: Shape[],
    { trial, failing }: Attempt,
    inProgress: RoomInProgress,
  ): Blocker | undefined {
    const [first] = failing;
    if (!first) return undefined;
    const { room: survey } = this.state;
    if (
      inProgress.unplaced.some((other) =>
        failing.some((own) => this.state.effort.left < 0 || survey.shareANode(own, other, this.state.effort)),
      )
    ) {
      const apps = listSome([...new Set(failing.map(({ pod }) => ownerName(pod)))].sort());
      const message = `no other node has room for the pods of ${apps}, nor for those of a node in progress, and limits.keepRoom lets such nodes go one at a time`;
      return room('limits.keepRoom', message, LIFT);
    }
    const later = this.whenAllAreBack().alone(node, this.state.effort);
    const failingLater = later.failingAmong(shapes);
    const helped =
      failing.find((shape) => !failingLater.includes(shape)) ??
      (trial.countFitting(shapes) < later.countFitting(shapes) ? first : undefined);
    if (!helped) return undefined;
    const app = ownerName(helped.pod);
    return room(app, `there is no room for the pods of ${app} until a node in progress is back`, MORE_ROOM);
  }

  private whenAllAreBack(): RoomSurvey {
    const { state } = this;
    const names = comingBack(state.out).map(({ entry }) => entry.node);
    if (this.later?.out !== names.length) {
      this.later = { out: names.length, survey: new RoomSurvey(state, state.open, names) };
      this.state.effort.left -= state.nodes.length * EFFORT.filter;
    }
    return this.later.survey;
  }

  private unknownApps(node: Node): string[] {
    return [...new Set(this.state.room.unknownPods(node).map(({ pod }) => ownerName(pod)))];
  }

  private sharesUnknownApp(node: Node, out: SelectionState['out']): Blocker | undefined {
    for (const app of this.unknownApps(node)) {
      const other = out.find(({ slot }) => slot.unknownRoom?.includes(app))?.entry.node;
      const message = `the room for the pods of ${app} is unknown, so limits.keepRoom lets its nodes go one at a time, and ${other} is in progress`;
      if (other !== undefined) return room(app, message, LIFT);
    }
    return undefined;
  }
}

function unread(shapes: readonly Shape[]): Blocker | undefined {
  const pod = shapes.find(({ awaitsClaims }) => awaitsClaims)?.pod;
  return (
    pod &&
    room(ownerName(pod), `the worker has yet to read which nodes the volumes of ${ownerName(pod)} allow`)
  );
}

function crowdsOut(victim: Shape | undefined): Blocker | undefined {
  if (!victim) return undefined;
  const app = ownerName(victim.pod);
  const message = `the pods of ${app}, from a node in progress, need the room that this node would take away`;
  return room(app, message, MORE_ROOM);
}
