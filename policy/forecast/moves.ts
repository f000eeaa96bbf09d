import type { Node } from '../cluster/node.js';
import type { Pod } from '../cluster/pod.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { holdersOf } from '../owners/holders.js';
import { settingsOn } from '../pools.js';
import { holdsSlot, type Entry } from '../queue/entry.js';
import { podsToMove } from '../room/displaced.js';
import { Openings } from '../room/openings.js';
import { RoomSurvey } from '../room/survey.js';

/** Each pod takes a look at every node. Past so many looks, which take about a second, a forecast moves no pod. */
const MOST_LOOKS = 100_000;

export const followsPods = ({ cluster }: ClusterView): boolean =>
  cluster.nodes.size * cluster.pods.size <= MOST_LOOKS;

/**
 * In a forecast, puts a drained node's replicas where the scheduler would. Those that land on a waiting node take its
 * room and make it share more budgets, which slows the roll-out. Returns whether it has changed the view's cluster.
 */
export function movePods(from: string, view: ClusterView, entries: Iterable<Entry>): boolean {
  const { cluster } = view;
  const node = cluster.nodes.get(from);
  if (!node || !followsPods(view)) return false;
  const open = [...entries].filter(({ ending }) => !ending);
  const off = open.filter(holdsSlot).map((entry) => entry.node);
  const steered = new Set(
    open.map((entry) => entry.node).filter((name) => settingsOn(name, view).drain.steerPods),
  );
  // Where a pod lands is a guess, and a guess must not make a node wait for an owner's window.
  const holdsNothing = (pod: Pod): boolean =>
    holdersOf({ ...node, annotations: {} }, [pod], cluster).length === 0;
  let moved = false;
  for (const pod of podsToMove(from, view).filter((each) => each.app && holdsNothing(each))) {
    const room = new RoomSurvey(view, open);
    const shape = room.shapeOf(pod);
    const openings = new Openings(shape, room.outlook(off));
    const homes = shape.unknown ? [] : [...openings.nodes()].filter((home) => openings.couldTake(home));
    const home = favourite(homes, pod, steered, view);
    if (!home) continue;
    cluster.setPod({ ...pod, node: home });
    moved = true;
  }
  return moved;
}

/** A steering taint counts for most with the scheduler, then the spread of the app, then how full the node is. */
function favourite(
  homes: readonly Node[],
  { app = '' }: Pod,
  steered: ReadonlySet<string>,
  { cluster }: ClusterView,
): string | undefined {
  const taken = new Set(cluster.podsOf(app).map(({ node }) => node));
  const scored = homes.map(({ name }) => ({
    name,
    dislike: 2 * Number(steered.has(name)) + Number(taken.has(name)),
    pods: cluster.podsOn(name).length,
  }));
  return scored.sort((a, b) => a.dislike - b.dislike || a.pods - b.pods)[0]?.name;
}
