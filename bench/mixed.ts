import { randomBytes } from 'node:crypto';
import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { removeQueue } from '../sandbox/queue-removal.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { mixedApps, mixedFloor, spareNodes } from './mixed-cluster.js';
import { type MixedDriver, type MixedRollOut, mixedRollOut } from './mixed-roll-out.js';
import { type MixedResults, mixedVerdicts } from './mixed-verdicts.js';
import { showError } from './verdicts.js';

type Column = MixedDriver & { key: keyof MixedResults; title: string; once?: boolean };

function driversFor(nodes: number): Column[] {
  // On a small fleet, four of the script's drains would wait for ever on pods that have nowhere to go.
  const slots = Math.min(4, spareNodes(nodes));
  return [
    { key: 'surge', title: 'rebootq, 50% and surge', tool: 'rebootq', slots: '50%', drain: { surge: true } },
    // No target depends on the speed of the default settings.
    { key: 'defaults', title: `rebootq, slots: ${slots}`, tool: 'rebootq', slots, once: true },
    { key: 'script', title: `kubectl, slots: ${slots}`, tool: 'kubectl', slots },
  ];
}

const ROWS: Record<string, (run: MixedRollOut) => string | number | undefined> = {
  Time: ({ ms }) => seconds(ms),
  'Apps that went down': ({ down }) => down.size,
  'Apps that plan said would': ({ foretold }) => foretold?.length,
  'App-seconds down': ({ down }) => ([...down.values()].reduce((sum, ms) => sum + ms, 0) / 1000).toFixed(1),
  'Pod-seconds with no node': ({ withoutNodeMs }) => (withoutNodeMs / 1000).toFixed(1),
  'Most nodes out at once': ({ mostOut }) => mostOut,
  "Forecast's error": showError,
};

/** Rolls a nearly full cluster, most of whose apps have no budget. In a run, every driver starts from one placement. */
export async function mixed(sandbox: Sandbox, nodes: number, runs: number): Promise<Verdict[]> {
  const id = randomBytes(3).toString('hex');
  // A driver's runs share a queue, so that `plan` learns from roll-outs with the same settings.
  const queueOf = ({ key }: Column): string => `mixed-${key}-${id}`;
  const drivers = driversFor(nodes);
  const results: MixedResults = { surge: [], defaults: [], script: [] };
  try {
    for (let run = 1; run <= runs; run++) {
      for (const driver of drivers.filter(({ once }) => !once || run === 1)) {
        const result = await mixedRollOut(sandbox, queueOf(driver), nodes, driver, run);
        results[driver.key].push(result);
        console.error(`mixed, run ${run} of ${runs}: ${driver.title} took ${seconds(result.ms)}`);
      }
    }
  } finally {
    for (const driver of drivers) await removeQueue(sandbox.description.temporalAddress, queueOf(driver), []);
  }

  const apps = mixedApps(nodes);
  const room = `room for ${spareNodes(nodes)} of the nodes to be out`;
  printTable(`mixed: ${nodes} nodes, ${apps.length} apps, ${room}, floor ${seconds(mixedFloor(nodes))}.`, [
    ['Each run', ...drivers.map(({ title }) => title)],
    ...Object.entries(ROWS).map(([name, show]) => [
      name,
      ...drivers.map(({ key }) => results[key].flatMap((run) => show(run) ?? []).join(', ')),
    ]),
  ]);
  const replicated = apps.filter(({ replicas }) => replicas > 1).map(({ name }) => name);
  return mixedVerdicts(results, replicated);
}
