import { median } from '../values/median.js';
import type { Verdict } from './figures.js';
import type { MixedRollOut } from './mixed-roll-out.js';
import { forecastVerdict } from './verdicts.js';

/** Every run of each driver. */
export type MixedResults = Record<'surge' | 'defaults' | 'script', MixedRollOut[]>;

const timeOf = (runs: MixedRollOut[]): number => median(runs.map(({ ms }) => ms));

/** Lists the apps, if there are any, so that a miss says where to look. */
function none(measure: string, perRun: string[][]): Verdict {
  const figure = perRun
    .map((apps) => (apps.length > 0 ? `${apps.length} (${apps.join(', ')})` : 0))
    .join(', ');
  return [measure, '0', figure, perRun.every((apps) => apps.length === 0)];
}

const misjudged = ({ down, foretold = [] }: MixedRollOut): string[] => [
  ...[...down.keys()].filter((app) => !foretold.includes(app)).map((app) => `${app} went down`),
  ...foretold.filter((app) => !down.has(app)).map((app) => `${app} stayed up`),
];

/** Speed is judged by the medians, and harm in every run. `replicated` names the apps of two or more replicas. */
export function mixedVerdicts({ surge, defaults, script }: MixedResults, replicated: string[]): Verdict[] {
  const ratio = timeOf(script) / timeOf(surge);
  const podSeconds = surge.map(({ withoutNodeMs }) => withoutNodeMs / 1000);
  return [
    none(
      'Mixed, with surge: apps that went down',
      surge.map(({ down }) => [...down.keys()]),
    ),
    [
      'Mixed, with surge: pod-seconds with no node',
      'at most 10',
      podSeconds.map((figure) => figure.toFixed(1)).join(', '),
      podSeconds.every((figure) => figure <= 10),
    ],
    ['Mixed, with surge: beside the script', 'at least 1.2×', `${ratio.toFixed(2)}×`, ratio >= 1.2],
    none('Mixed, with surge: apps that plan misjudged', surge.map(misjudged)),
    ...forecastVerdict('mixed with surge', surge),
    none(
      'Mixed, by default: apps of two or more replicas that went down',
      defaults.map(({ down }) => replicated.filter((app) => down.has(app))),
    ),
    none('Mixed, by default: apps that plan misjudged', defaults.map(misjudged)),
  ];
}
