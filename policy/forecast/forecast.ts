import { condense, type Blocker } from '../blocker.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { needless } from '../membership.js';
import { settingsOn, withSlotPools } from '../pools.js';
import {
  needsPerson,
  isParked,
  isQueued,
  isReboot,
  mayStillEvict,
  type ActionName,
  type Entry,
} from '../queue/entry.js';
import { queueBlockers, type QueueMeta, type Sample } from '../queue/queue-meta.js';
import { RoomSurvey } from '../room/survey.js';
import { calendarOf, sharedCalendar } from '../selection/calendars.js';
import { warner, type Warning } from '../warnings.js';
import { forecastApps, type Drained, type ForecastApp } from './apps.js';
import { durationsOf } from './durations.js';
import { limitsInForce, type LimitsInForce } from './limits.js';
import { followsPods } from './moves.js';
import { Play } from './play.js';
import { settled } from './settled.js';

export interface ForecastNode {
  node: string;
  action: ActionName;
  /** Absent for a node that is in no pool. */
  pool?: string;
  /** Nodes of one wave are out at about the same time. Null, like the start, for a node that cannot drain. */
  wave: number | null;
  startsAfterSeconds: number | null;
  /** Why it cannot drain. With a start: why it is overdue, what its last drain failed on, or the work that it waits for. */
  blockers: Blocker[];
  warnings: Warning[];
}

export interface Forecast {
  estimatedSeconds: number;
  finishesAt: number;
  /** How many recent entries the durations come from. With none they are defaults. */
  learnedFrom: number;
  /** Seconds for each node. `draining` begins when the slot comes free. */
  durations: Sample;
  /** When the next window opens or the freeze ends, if nothing may start now. */
  nextOpening?: number;
  /** What holds the queue now. The forecast takes a pause, a gate or a halt of the whole queue to be lifted at once. */
  blockers: Blocker[];
  /** In the order in which they would start. */
  nodes: ForecastNode[];
  /** Nodes that need no reboot any more, or have left. */
  skipped: string[];
  /** Nodes that are parked now or will be by the end. Those that are parked now have no row for it. */
  parked: string[];
  /** Every app that will be moved, those that suffer first. */
  apps: ForecastApp[];
  limits: LimitsInForce;
  /** Set if room was fully checked only for the starts of so many nodes. The others are taken to go at the same pace. */
  roomCheckedFor?: number;
  /** The kernels that the entries expect their nodes to come back with. */
  expectKernels: string[];
}

const seconds = (ms: number): number => Math.round(ms / 100) / 10;
const troubleOf = (entry: Entry): Blocker[] =>
  (needsPerson(entry) ? entry.progress?.blockers : entry.backOff?.cause) ?? [];

/** When the first queued entry may start, if windows or freezes hold them all. */
function nextOpeningOf(entries: readonly Entry[], view: ClusterView): number | undefined {
  const own = entries.filter(isQueued).map((entry) => calendarOf(entry, view));
  const calendars = own.length > 0 ? [...new Set(own)] : [sharedCalendar([], view)];
  const opening = Math.min(...calendars.map(({ changesAt }) => changesAt));
  return opening < Infinity && calendars.every(({ blockers }) => blockers.length > 0) ? opening : undefined;
}

/**
 * Plays the roll-out forward with the queue's own selection. It yields between rounds, so that the caller can
 * let other work run.
 */
export function* forecast(
  given: ClusterView,
  meta: QueueMeta,
  entries: readonly Entry[],
  watched: readonly Entry[],
): Generator<void, Forecast> {
  const view = withSlotPools(given, entries);
  const calm = { ...view, cluster: settled(view, meta, entries) };
  // All that the play has learned of room can be let go before the apps are counted.
  const { drained, ...ofNodes } = yield* forecastNodes(view, calm, meta, entries, watched);
  return { ...ofNodes, apps: yield* forecastApps(calm, drained) };
}

/** `calm` has the copy of the cluster on which it plays. */
function* forecastNodes(
  view: ClusterView,
  calm: ClusterView,
  meta: QueueMeta,
  entries: readonly Entry[],
  watched: readonly Entry[],
): Generator<void, Omit<Forecast, 'apps'> & { drained: Drained[] }> {
  const { samples } = meta;
  const { settings, now } = view;
  const durations = durationsOf(meta, settings);
  const durationsOn = (node: string): Sample => {
    const longerSoak = samples.length === 0 ? settingsOn(node, view).boot.soak - settings.boot.soak : 0;
    return longerSoak === 0 ? durations : { ...durations, rebooting: durations.rebooting + longerSoak };
  };
  // A parked node may be deleted and registered again, so its reboot is judged only afterwards.
  const parkedNow = new Set(entries.filter(isParked).map(({ node }) => node));
  const unneeded = (entry: Entry): boolean =>
    isQueued(entry) &&
    !(isReboot(entry) && parkedNow.has(entry.node)) &&
    needless(entry, view.cluster.nodes.get(entry.node)) !== undefined;
  const needed = entries.filter((entry) => !unneeded(entry));
  const play = new Play(calm, meta, needed, watched, durationsOn);
  const pods = followsPods(calm) ? [...calm.cluster.pods.values()] : [];
  while (play.step()) yield;
  // The play's guesses at where pods land are good for its times, and not for what is said of a node or an app.
  for (const pod of pods) calm.cluster.setPod(pod);

  const room = pods.length > 0 ? new RoomSurvey(calm, entries) : play.room;
  const warningsOf = warner(view, meta, room);
  const rows: ForecastNode[] = [];
  const drained: Drained[] = [];
  for (const entry of needed.filter((each) => !isParked(each))) {
    const node =
      mayStillEvict(entry) && !parkedNow.has(entry.node) ? view.cluster.nodes.get(entry.node) : undefined;
    const start = play.starts.get(entry.index);
    const when = start && { wave: start.wave, startsAfterSeconds: seconds(start.at - now) };
    const pool = settingsOn(entry.node, view).origin?.pool?.name;
    rows.push({
      node: entry.node,
      action: entry.action,
      ...(pool && { pool }),
      ...(when ?? { wave: null, startsAfterSeconds: null }),
      blockers: condense(
        start ? [...troubleOf(entry), ...play.awaitedWorkOf(entry)] : play.blockersOf(entry),
      ),
      warnings: node ? warningsOf(node, { asked: entry }) : [],
    });
    if (node && when) drained.push({ node: node.name, ...when, unplaced: room.unplacedPods(node) });
    yield;
  }
  drained.sort((a, b) => a.startsAfterSeconds - b.startsAfterSeconds);
  const shared = sharedCalendar(needed, view);
  const isStale = ({ kind }: Blocker): boolean =>
    (kind === 'Window' || kind === 'Freeze') && shared.blockers.length === 0;
  return {
    estimatedSeconds: seconds(play.finishedAt - now),
    finishesAt: play.finishedAt,
    learnedFrom: samples.length,
    durations: { draining: seconds(durations.draining), rebooting: seconds(durations.rebooting) },
    nextOpening: nextOpeningOf(needed, view),
    blockers: queueBlockers(meta).filter((blocker) => blocker.kind !== 'Slot' && !isStale(blocker)),
    nodes: rows.sort(
      (a, b) => (a.startsAfterSeconds ?? Number.MAX_VALUE) - (b.startsAfterSeconds ?? Number.MAX_VALUE),
    ),
    skipped: entries.filter(unneeded).map(({ node }) => node),
    parked: play.parked,
    drained,
    limits: limitsInForce(view),
    ...(play.roomCheckedFor !== undefined && { roomCheckedFor: play.roomCheckedFor }),
    expectKernels: [...new Set(needed.flatMap(({ expectKernel }) => expectKernel ?? []))],
  };
}
