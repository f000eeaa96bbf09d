import type { Blocker } from '../blocker.js';
import type { Node } from '../cluster/node.js';
import { nodeBlockers } from '../drain/node-blockers.js';
import { isControlPlane } from '../membership.js';
import { settingsOn } from '../pools.js';
import { byPrecedence, isQueued, isReboot } from '../queue/entry.js';
import { podsToMove } from '../room/displaced.js';
import { comingBack } from '../room/limit.js';
import { Openings } from '../room/openings.js';
import { calendarOf } from './calendars.js';
import type { Candidate, SelectionState } from './selection-state.js';

/** Once so many nodes are done or not queued, few pods lack one to go to. */
export const ENOUGH_DONE = 100;
/** Slots are kept only for so many entries at the front, and a round looks at the pods of twice as many nodes. */
const FRONT = 20;

/** Room comes and goes all through a roll-out, so only the rules of placement count. Each wait then happens once. */
const withAnyRoom = (node: Node): Node => ({ ...node, allocatable: undefined });

/**
 * A pod that can go to no node that is done lands on one that waits, and moves again. That cannot be helped for the
 * first node of a zone or a pool. But the nodes of one zone share the fewest budgets, so they would go together and
 * pile their pods on the zone's last node. Where budgets have upset the order anyway, such a node therefore lets
 * others have the free slots until the first of its kind is back.
 */
export class SecondMoves {
  /** By node: those of its pods that no node which is done could take. */
  private readonly homeless = new Map<string, Openings[]>();
  private done: Node[] | undefined;
  private front: Candidate[] | undefined;

  /** `isWithinLimits` tells whether the limits would let a node start now. */
  constructor(
    private readonly state: SelectionState,
    private readonly isWithinLimits: (candidate: Candidate) => boolean,
  ) {}

  /** Why the candidate leaves the `free` slots to others. `overtakes` says that an entry ahead of it is waiting. */
  blocker({ entry, node }: Candidate, free: number, overtakes: boolean): Blocker | undefined {
    const { state } = this;
    const { cluster, open, out, room } = state;
    if (!overtakes && entry.passedOver === 0) return undefined;
    if (free > FRONT || this.homeless.size >= 2 * FRONT || cluster.nodes.size - open.length >= ENOUGH_DONE)
      return undefined;
    // Someone is waiting for these, or has put them ahead of entries that would now take their slots.
    if (entry.urgent || !isReboot(entry) || byPrecedence(entry, open.at(-1) ?? entry) < 0) return undefined;
    if (!settingsOn(node.name, state).drain.steerPods) return undefined;

    const homes = comingBack(out)
      .flatMap((each) => (isReboot(each.entry) && room.nodes.get(each.entry.node)) || [])
      .map(withAnyRoom);
    const awaited = homes.find((home) => this.homelessOn(node).some((pod) => pod.couldTake(home)));
    if (!awaited) return undefined;
    const better = this.betterThan(entry.request, homes);
    if (!better[0] || better.length < free) return undefined;
    const message = `its pods would have to move twice until ${awaited.name} is back, so ${better[0].name} goes first`;
    return { kind: 'Turn', object: better[0].name, message };
  }

  /** The request's waiting nodes whose pods all move once, and the first of each kind that has no home coming back. */
  private betterThan(request: string, returning: readonly Node[]): Node[] {
    const started = new Set(this.state.out.map(({ entry }) => entry));
    const homes = [...returning];
    const lacksHome = (pod: Openings): boolean => !homes.some((home) => pod.couldTake(home));
    const better = [];
    for (const candidate of (this.front ??= this.findFront())) {
      const { entry, node } = candidate;
      if (entry.request !== request || started.has(entry) || !this.isWithinLimits(candidate)) continue;
      const pods = this.homelessOn(node);
      if (pods.length > 0 && !pods.some(lacksHome)) continue;
      if (pods.length > 0) homes.push(withAnyRoom(node));
      better.push(node);
    }
    return better;
  }

  /** The first queued workers that nothing of their own holds. */
  private findFront(): Candidate[] {
    const { state } = this;
    const { cluster, settings, open } = state;
    return open
      .filter(isQueued)
      .slice(0, FRONT)
      .flatMap((entry) => {
        const node = cluster.nodes.get(entry.node);
        if (!node || entry.backOff || isControlPlane(node, settings)) return [];
        const own = nodeBlockers(node, cluster.podsOn(node.name), state, entry);
        const isHeld = own.length > 0 || calendarOf(entry, state).blockers.length > 0;
        return isHeld ? [] : { entry, node, controlPlane: false };
      });
  }

  /** A pod that can go nowhere waits for its own node, and so moves once. */
  private homelessOn({ name }: Node): Openings[] {
    const { room } = this.state;
    const done = (this.done ??= this.findDone());
    const pods =
      this.homeless.get(name) ??
      [...new Set(podsToMove(name, this.state).map(room.shapeOf))]
        .map((shape) => new Openings(shape, room.outlook([name])))
        .filter((pod) => !done.some((home) => pod.couldTake(home)) && pod.exist);
    this.homeless.set(name, pods);
    return pods;
  }

  private findDone(): Node[] {
    const { open, room } = this.state;
    const queued = new Set(open.map(({ node }) => node));
    return room.nodes.all.filter(({ name }) => !queued.has(name)).map(withAnyRoom);
  }
}
