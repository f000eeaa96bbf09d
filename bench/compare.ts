import { randomBytes } from 'node:crypto';
import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { removeQueue } from '../sandbox/queue-removal.js';
import { median } from '../values/median.js';
import { printTable, seconds, type Verdict } from './figures.js';
import { rollOut, type Driver, type RollOut } from './roll-out.js';
import { floorOf, type Shape } from './shapes.js';
import { shapeVerdicts, showError } from './verdicts.js';

const DRIVERS: Driver[] = ['rebootq', 'kubectl'];

const ROWS: Record<string, (run: RollOut) => string | number | undefined> = {
  Time: ({ ms }) => seconds(ms),
  'Moves per pod': ({ movesPerPod }) => movesPerPod.toFixed(2),
  'Refused evictions': ({ refusedEvictions }) => refusedEvictions,
  'API requests': ({ requests }) => requests,
  'Longest below full strength': ({ longestBelowFullMs }) => seconds(longestBelowFullMs),
  'Uncordon to next cordon': ({ handOverMs }) => seconds(handOverMs, 2),
  'Activities per entry': ({ activitiesPerEntry }) => activitiesPerEntry?.toFixed(1),
  "Forecast's error": showError,
};

/** Rolls a shape with rebootq and with the script in turn. Each pair of runs starts from the same placement. */
export async function compare(sandbox: Sandbox, shape: Shape, runs: number): Promise<Verdict[]> {
  const queue = `${shape.name}-${randomBytes(3).toString('hex')}`;
  const results: Record<Driver, RollOut[]> = { rebootq: [], kubectl: [] };
  try {
    for (let run = 1; run <= runs; run++) {
      for (const driver of DRIVERS) {
        const result = await rollOut(sandbox, queue, shape, driver, run);
        results[driver].push(result);
        console.error(`${shape.name}, run ${run} of ${runs}: ${driver} took ${seconds(result.ms)}`);
      }
    }
  } finally {
    await removeQueue(sandbox.description.temporalAddress, queue, []);
  }

  const timeOf = (driver: Driver): number => median(results[driver].map(({ ms }) => ms));
  const ratio = timeOf('kubectl') / timeOf('rebootq');
  const title = `${shape.name}: ${shape.nodes} nodes, ${shape.slots} slots, floor ${seconds(floorOf(shape))}`;
  printTable(`${title}. By the medians, rebootq is ${ratio.toFixed(2)}× as fast.`, [
    ['Each run', ...DRIVERS],
    ...Object.entries(ROWS).map(([name, show]) => [
      name,
      ...DRIVERS.map((driver) => results[driver].flatMap((run) => show(run) ?? []).join(', ')),
    ]),
  ]);
  return shapeVerdicts(shape, results);
}
