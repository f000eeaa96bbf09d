import type { Blocker } from '../blocker.js';
import { calendarHold } from '../calendar-blocker.js';
import { Cluster } from '../cluster/cluster.js';
import type { Pod } from '../cluster/pod.js';
import { neverOpens } from '../drain/budgets.js';
import type { Scene } from '../drain/scene.js';
import { needless } from '../membership.js';
import type { Entry } from '../queue/entry.js';
import { queueBlockers, type Head, type Sample } from '../queue/head.js';
import { warner, type Warning } from '../warnings.js';
import { Play } from './play.js';

/** Used until the queue has rebooted a node. */
const DEFAULT_DURATIONS: Sample = { draining: 60_000, rebooting: 300_000 };

/** A pod that has been starting for longer than this is taken to be stuck. */
const STARTING_FOR = 120_000;
/** So is one that crashes, has no image or was refused by the scheduler, however young. */
const FAILING = /^is in \w*(BackOff|Err|Invalid)|^has no node:/;

export interface ForecastNode {
  node: string;
  /** Nodes of one wave are out at about the same time. Null, like the start, for a node that cannot drain. */
  wave: number | null;
  startsAfterSeconds: number | null;
  blockers: Blocker[];
  warnings: Warning[];
}

export interface Forecast {
  estimatedSeconds: number;
  finishesAt: number;
  /** How many recent entries the durations come from. With none they are defaults. */
  learnedFrom: number;
  /** Seconds for each node. */
  durations: Sample;
  /** When the next window opens or the freeze ends, if nothing may start now. */
  nextOpening?: number;
  /** What holds the queue now. The forecast takes a pause, a halt or a gate to be lifted at once. */
  blockers: Blocker[];
  /** In the order in which they would start. */
  nodes: ForecastNode[];
  /** Nodes that need no reboot any more, or have left. */
  skipped: string[];
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;
const seconds = (ms: number): number => Math.round(ms / 100) / 10;

/**
 * Plays the roll-out forward with the queue's own selection. It yields between rounds, so that the caller can
 * let other work run.
 */
export function* forecast(
  scene: Scene,
  head: Head,
  entries: readonly Entry[],
  watched: readonly Entry[],
): Generator<void, Forecast> {
  const { samples } = head;
  const { settings, now } = scene;
  const durations =
    samples.length === 0
      ? { draining: DEFAULT_DURATIONS.draining, rebooting: DEFAULT_DURATIONS.rebooting + settings.boot.soak }
      : {
          draining: median(samples.map((s) => s.draining)),
          rebooting: median(samples.map((s) => s.rebooting)),
        };
  const unneeded = (entry: Entry): boolean =>
    entry.status === 'queued' && needless(entry, scene.cluster.nodes.get(entry.node), settings) !== undefined;
  const needed = entries.filter((entry) => !unneeded(entry));
  const play = new Play({ ...scene, cluster: settled(scene, entries) }, head, needed, watched, durations);
  while (play.step()) yield;

  const warningsOf = warner(scene);
  const rows = needed.map((entry): ForecastNode => {
    const node = scene.cluster.nodes.get(entry.node);
    const start = play.starts.get(entry.index);
    return {
      node: entry.node,
      wave: start?.wave ?? null,
      startsAfterSeconds: start ? seconds(start.at - now) : null,
      blockers: start ? [] : play.blockersOf(entry),
      warnings: node && entry.status === 'queued' ? warningsOf(node) : [],
    };
  });
  const calendar = calendarHold(settings, now);
  const closed = calendar.blockers.length > 0 && calendar.changesAt < Infinity;
  return {
    estimatedSeconds: seconds(play.finishedAt - now),
    finishesAt: play.finishedAt,
    learnedFrom: samples.length,
    durations: { draining: seconds(durations.draining), rebooting: seconds(durations.rebooting) },
    nextOpening: closed ? calendar.changesAt : undefined,
    blockers: queueBlockers(head).filter(({ kind }) => kind !== 'Slot'),
    nodes: rows.sort(
      (a, b) => (a.startsAfterSeconds ?? Number.MAX_VALUE) - (b.startsAfterSeconds ?? Number.MAX_VALUE),
    ),
    skipped: entries.filter(unneeded).map(({ node }) => node),
  };
}

/** A copy of the cluster in which budgets have recovered from the drains under way, and from pods that are starting. */
function settled({ cluster, now }: Scene, entries: readonly Entry[]): Cluster {
  const copy = new Cluster();
  for (const [name, node] of cluster.nodes) copy.nodes.set(name, node);
  for (const [name, labels] of cluster.namespaces) copy.namespaces.set(name, labels);
  for (const pod of cluster.pods.values()) copy.setPod(pod);
  const inUse = new Set(entries.flatMap(({ slot }) => slot?.budgets ?? []));
  const passing = ({ terminatingSince, createdAt, trouble = '' }: Pod): boolean =>
    terminatingSince !== undefined || (now - createdAt < STARTING_FOR && !FAILING.test(trouble));
  for (const budget of cluster.budgets.values()) {
    const { key, healthy, expected, desired, syncError } = budget;
    const recovering =
      healthy < expected &&
      !syncError &&
      !neverOpens(budget) &&
      (inUse.has(key) || cluster.unhealthyUnder(budget).every(passing));
    copy.setBudget(recovering ? { ...budget, healthy: expected, allowed: expected - desired } : budget);
  }
  return copy;
}
