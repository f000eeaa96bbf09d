import { listSome } from '../../policy/blocker.js';
import { gravestFirst } from '../../policy/warnings/warning.js';
import type { PlanView } from '../operations/plan.js';
import { shareBlockers } from '../views/status.js';
import { fields, section, table } from './layout.js';
import { blockerLines, count, remedyOnce, someNodes, span, waiters } from './phrases.js';
import { appsSummary, appsTable, nodeLimits, sufferingLines, suffers } from './plan-apps.js';
import type { Screen } from './screen.js';

const MOST_WAVES = 30;
const MOST_NOTES = 20;
const SUFFERING = 'Apps that go down or run short';

/** The first few of a list's lines, and how many were left out. */
function someOf<T>(items: T[], most: number, lines: (shown: T[]) => string[]): string[] {
  const rest = items.length - most;
  return [
    ...lines(items.slice(0, most)),
    ...(rest > 0 ? [`and ${count(rest, 'more', 'more')}; -o json has them all`] : []),
  ];
}

function waveRows({ nodes }: PlanView): string[][] {
  const waves = new Map<number, { start: number; names: string[] }>();
  for (const { node, wave, startsAfterSeconds } of nodes) {
    if (wave === null || startsAfterSeconds === null) continue;
    const found = waves.get(wave) ?? { start: startsAfterSeconds, names: [] };
    found.names.push(node);
    waves.set(wave, found);
  }
  return [...waves].map(([wave, { start, names }]) => [
    String(wave),
    start < 1 ? 'now' : `in ${span(start)}`,
    listSome(names, 8),
  ]);
}

function takes({ nodes, estimatedSeconds, finishesAt }: PlanView): string {
  const overdue = nodes.filter(({ blockers }) => blockers.some(({ kind }) => kind === 'Overdue'));
  return overdue.length > 0
    ? `unknown, with ${someNodes(overdue)} overdue`
    : `about ${span(estimatedSeconds)}, until ${finishesAt}`;
}

/** The page of `plan`. */
export function planPage(plan: PlanView, screen: Screen): string[] {
  const { nodes, skipped, durations, learnedFrom, apps, limits, expectKernels, roomCheckedFor } = plan;
  const stuck = nodes.filter(({ startsAfterSeconds }) => startsAfterSeconds === null);
  const going = nodes.filter(({ startsAfterSeconds }) => startsAfterSeconds !== null);
  const waves = waveRows(plan);
  const source =
    learnedFrom === 0
      ? 'defaults, until a node has been rebooted'
      : `from the last ${count(learnedFrom, 'reboot')}`;
  const each = `${span(durations.draining)} to drain, ${span(durations.rebooting)} to reboot (${source})`;
  const any = going.length > 0;
  const head = fields(
    [
      ['Reboots', any ? `${count(going.length, 'node')} in ${count(waves.length, 'wave')}` : 'none'],
      ['Takes', any && takes(plan)],
      ['Each node', any && each],
      ['Apps', any && apps && appsSummary(apps, stuck.length, screen)],
      ['Limits', limits && nodeLimits(limits)],
      [
        'Room',
        roomCheckedFor !== undefined &&
          `fully checked for the first ${count(roomCheckedFor, 'node')}; later waves may be smaller and take longer`,
      ],
      ['Drains', limits && `defaultBudget ${limits.defaultBudget}, surge ${limits.surge}`],
      [
        'Kernel',
        expectKernels && (expectKernels.length > 0 ? `${listSome(expectKernels, 5)} is expected` : 'any'),
      ],
      ['Next opening', plan.nextOpening],
      ['Blocked', stuck.length > 0 && { text: someNodes(stuck, 5), paint: screen.colors.red }],
      ['Need no reboot', listSome(skipped, 5)],
    ],
    screen,
  );
  const holds = (some: PlanView['nodes']) => (inner: Screen) =>
    someOf(shareBlockers(some), MOST_NOTES, (shown) => blockerLines(shown, inner, waiters));
  // What can never drain is told above, with its blockers.
  const warnings = nodes
    .flatMap(({ warnings: all, startsAfterSeconds }) =>
      all.filter(({ kind }) => kind !== 'NeverDrains' || startsAfterSeconds !== null),
    )
    .sort(gravestFirst);
  const warningLines = (inner: Screen): string[] =>
    someOf(warnings, MOST_NOTES, (shown) =>
      blockerLines(remedyOnce(shown), inner, ({ node }) => `${node}: `),
    );
  return [
    ...head,
    ...(waves.length > 0
      ? ['', ...someOf(waves, MOST_WAVES, (shown) => table(['WAVE', 'STARTS', 'NODES'], shown, screen))]
      : []),
    ...section('Holds the queue now', (inner) => blockerLines(plan.blockers, inner), screen),
    ...section('May take longer', holds(going), screen),
    ...section('Cannot drain', holds(stuck), screen),
    ...section(
      SUFFERING,
      (inner) => someOf(apps?.filter(suffers) ?? [], MOST_NOTES, (shown) => sufferingLines(shown, inner)),
      screen,
    ),
    ...section('Warnings', warningLines, screen),
  ];
}

/** The page of `plan --apps`, for the team that owns a namespace. */
export function teamPage(plan: PlanView, namespace: string, screen: Screen): string[] {
  const { apps } = plan;
  if (!apps) return ['The worker is of release 0.1.0, which does not forecast apps.'];
  const stuck = plan.nodes.filter(({ startsAfterSeconds }) => startsAfterSeconds === null);
  const head = fields(
    [
      [`Apps in ${namespace}`, appsSummary(apps, stuck.length, screen)],
      ['Roll-out takes', stuck.length < plan.nodes.length && takes(plan)],
      ['Blocked', someNodes(stuck, 5)],
    ],
    screen,
  );
  return [
    ...head,
    ...(apps.length > 0 ? ['', ...appsTable(apps, screen)] : []),
    ...section(SUFFERING, (inner) => sufferingLines(apps.filter(suffers), inner), screen),
  ];
}
