// What a roll-out will do to each app. It takes a replacement to start, and to be serving within `defaultBudgetWait`.
import { defaultBudgetOf, mostUnavailable } from '../apps/default-budget.js';
import { replicasOf } from '../apps/replicas.js';
import { isSurgeOn, NO_ROOM_FOR_SURGE, whyIneligible } from '../apps/surge.js';
import { listSome } from '../blocker.js';
import { isServing, partsOf, type Pod } from '../cluster/pod.js';
import { budgetsBind, needsOf } from '../drain/budgets.js';
import type { ClusterView } from '../drain/cluster-view.js';
import { treatmentOf } from '../drain/treatment.js';
import { settingsOn, viewOn } from '../pools.js';
import { placeFinder } from '../room/place-for.js';

export interface ForecastApp {
  /** `namespace/name`. */
  app: string;
  kind: string;
  replicas: number;
  /** How many of them are serving now, and at the worst moment of the roll-out. */
  serving: number;
  leastServing: number;
  /** The nodes that it is moved from, in order, and when the first of them starts. */
  nodes: string[];
  firstAfterSeconds: number;
  /** Whether a replacement is started before an eviction. */
  surge: boolean;
  /** Set if it goes down, or runs shorter than its budget means it to. */
  reason: string | null;
  remedy: string | null;
}

/** A node that the forecast drains. */
export interface Drained {
  node: string;
  wave: number;
  startsAfterSeconds: number;
  /** Its pods that may fit nowhere else, and then wait for its return. */
  unplaced: readonly Pod[];
}

type Move = Pick<Drained, 'node' | 'wave' | 'startsAfterSeconds'> & { pod: Pod; unplaced: boolean };

interface Outlook {
  view: ClusterView;
  placeFor: ReturnType<typeof placeFinder>;
}

/** Every app that will be moved, those that suffer first. It yields now and then, as `forecast` does. */
export function* forecastApps(
  view: ClusterView,
  drained: readonly Drained[],
): Generator<void, ForecastApp[]> {
  const moves = new Map<string, Move[]>();
  for (const [position, { node, wave, startsAfterSeconds, unplaced }] of drained.entries()) {
    const settings = settingsOn(node, view);
    for (const pod of view.cluster.podsOn(node)) {
      if (!pod.app || treatmentOf(pod, settings) !== 'evict') continue;
      const move = { node, wave, startsAfterSeconds, pod, unplaced: unplaced.includes(pod) };
      if (!moves.get(pod.app)?.push(move)) moves.set(pod.app, [move]);
    }
    if (position % 500 === 499) yield;
  }
  const outlook = { view, placeFor: placeFinder(view, { back: true }) };
  const apps: ForecastApp[] = [];
  for (const [app, own] of moves) {
    if (apps.push(worstOfPools(app, own, outlook)) % 100 === 0) yield;
  }
  const gravity = ({ reason, leastServing }: ForecastApp): number =>
    reason === null ? 2 : Math.sign(leastServing);
  return apps.sort(
    (a, b) =>
      gravity(a) - gravity(b) || a.firstAfterSeconds - b.firstAfterSeconds || (a.app < b.app ? -1 : 1),
  );
}

/** Pools may differ in their default budget and their surges, so an app on several gets the worst that any gives it. */
function worstOfPools(app: string, moves: readonly Move[], { view, placeFor }: Outlook): ForecastApp {
  if (view.settings.pools.length === 0) return forecastApp(app, moves, { view, placeFor });
  const nodes = new Map(moves.map(({ node }) => [settingsOn(node, view), node]));
  return [...nodes.values()]
    .map((node) => forecastApp(app, moves, { view: viewOn(node, view), placeFor }))
    .reduce((worst, next) => (next.leastServing < worst.leastServing ? next : worst));
}

/** The most moves that share a node, or a wave. */
function mostBy(moves: readonly Move[], key: 'node' | 'wave'): number {
  const counts = new Map<string | number, number>();
  for (const move of moves) counts.set(move[key], (counts.get(move[key]) ?? 0) + 1);
  return Math.max(0, ...counts.values());
}

function forecastApp(app: string, all: readonly Move[], { view, placeFor }: Outlook): ForecastApp {
  const replicas = replicasOf(app, view.cluster);
  const serving = replicas.filter(isServing).length;
  const { kind, key } = partsOf(app);
  const nodes = [...new Set(all.map(({ node }) => node))];
  const firstAfterSeconds = all[0]?.startsAfterSeconds ?? 0;
  const row = (
    leastServing: number,
    surge: boolean,
    reason: string | null,
    remedy: string | null,
  ): ForecastApp => {
    const { length } = replicas;
    return {
      app: key,
      kind,
      replicas: length,
      serving,
      nodes,
      firstAfterSeconds,
      leastServing,
      surge,
      reason,
      remedy,
    };
  };
  const moves = all.filter(({ pod }) => isServing(pod) && !pod.surge);
  const pod = moves[0]?.pod;
  const isSurging = all.some((move) => move.pod.surge);
  if (!pod || isSurging) return row(Math.max(serving, Number(isSurging)), isSurging, null, null);

  const budget = [...needsOf([pod], view).values()][0]?.budget;
  const byDefault = defaultBudgetOf(pod, view) !== undefined;
  const spare = byDefault
    ? Math.max(1, mostUnavailable(pod, replicas.length, view) - (replicas.length - serving))
    : (budget?.allowed ?? Infinity);
  const stranded = moves.filter(({ unplaced }) => unplaced);
  // A default budget does not wait for a pod that fits nowhere.
  const past = byDefault ? mostBy(stranded, 'node') : 0;
  const lost = Math.max(Math.min(spare, mostBy(moves, 'wave')), past);

  const isOn = isSurgeOn(pod, view);
  // Under a budget that lets all go, drains that run together each take a pod that is not the last.
  const wanted = (lost >= serving && mostBy(moves, 'node') >= serving) || spare <= 0;
  const noSurge = wanted
    ? (whyIneligible(pod, view) ??
      (stranded.length === 0 && placeFor(pod, [pod.node ?? '']) !== 'none' ? undefined : NO_ROOM_FOR_SURGE))
    : undefined;
  const surge = isOn && wanted && !noSurge;
  const leastServing = Math.max(serving - lost, Number(surge));
  if (leastServing > 0 && stranded.length === 0) return row(leastServing, surge, null, null);

  const homes = listSome([...new Set(stranded.map(({ node }) => node))]);
  const [why, remedy] =
    stranded.length > 0
      ? [
          `its pods on ${homes} may fit on no other node, and then wait for the reboot to end`,
          strandedRemedy(leastServing),
        ]
      : causeOfOutage(replicas.length, serving, budget?.key, budgetsBind(pod, view));
  const surgeWouldHelp = !isOn && wanted && !noSurge;
  return row(
    leastServing,
    surge,
    isOn && noSurge && stranded.length === 0 ? `${why}, and it can have no surge, as ${noSurge}` : why,
    surgeWouldHelp
      ? `${remedy} Or turn on \`drain.surge\`${view.settings.drain.surge ? ' for it' : ''}.`
      : remedy,
  );
}

const strandedRemedy = (leastServing: number): string =>
  `Make room for them on another node${leastServing === 0 ? ', or run a replica on one' : ''}.`;

function causeOfOutage(
  replicas: number,
  serving: number,
  budget: string | undefined,
  isProtected: boolean,
): [string, string] {
  if (replicas === 1) return ['it has one replica', 'Add a replica.'];
  if (serving === 1) return [`only 1 of its ${replicas} pods is serving`, 'Mend its other pods.'];
  if (!isProtected)
    return ['no budget holds in its namespace', 'Add the namespace to `drain.protectedNamespaces`.'];
  return budget
    ? [`budget ${budget} lets all its pods go at once`, 'Tighten that budget.']
    : [
        'no budget keeps its pods from going at once',
        'Give it a budget, or set a smaller `drain.defaultBudget`.',
      ];
}
