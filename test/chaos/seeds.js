import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Fixture } from '../harness/fixture.js';
import { CHAOS, runChaos } from './run.js';

/** Makes a function that returns once `parties` callers have called it for the same point. */
function meetingPoints(parties) {
  const waiting = new Map();
  return (point) =>
    new Promise((resolve) => {
      const all = [...(waiting.get(point) ?? []), resolve];
      waiting.set(point, all);
      if (all.length === parties) for (const go of all) go();
    });
}

/** Makes a chaos run for each seed, side by side on one sandbox, and prints what came of them. True if all were well. */
export async function runSeeds(sandbox, { seed: seeds, say, ...options }) {
  console.log(`Chaos run with seed ${seeds.join(', ')}, for ${options.minutes} min.`);
  const meet = meetingPoints(seeds.length);
  const runs = await Promise.all(
    seeds.map(async (seed) => {
      const s = await Fixture.open(sandbox, CHAOS);
      const result = await runChaos(s, { ...options, seed, meet, say: (act) => say(`${seed}: ${act}`) });
      return { s, seed, ...result };
    }),
  );

  const faults = new Map();
  for (const [fault, count] of runs.flatMap((run) => [...run.faults]))
    faults.set(fault, (faults.get(fault) ?? 0) + count);
  for (const [fault, count] of [...faults].sort()) console.log(`${String(count).padStart(5)}  ${fault}`);
  for (const run of runs) console.log(`\n${linesFor(run).join('\n')}`);
  for (const { s } of runs) await s.close();
  return runs.every(({ broken }) => broken.length === 0);
}

function linesFor(run) {
  const { s, seed, broken, survived, replayed, upgrade, requests, reboots, retries, maintenance } = run;
  const lines = [
    `${requests} entries, ${reboots} reboots, ${retries} retries of a node whose worker died just before the command.`,
    `${maintenance.parks} parks, ${maintenance.repairs} repairs (${maintenance.automatic} automatic) with ${maintenance.steps} steps, and ${maintenance.updates} updates.`,
    `${run.duringSurge} of the faults hit a surge, and ${run.duringMaintenance} a park, a repair or an update.`,
  ];
  if (upgrade) {
    lines.push(
      `It began on release 0.1.0, and was upgraded after ${upgrade.rebootsBefore} reboots, with ${upgrade.out} of its nodes out.`,
    );
  }
  if (broken.length === 0)
    return [
      ...lines,
      `Seed ${seed}: ${survived} faults survived, ${replayed} histories replayed, no promise broken.`,
    ];
  const file = join(tmpdir(), `rebootq-chaos-${s.id}.log`);
  const moments = s.witness.timeline.map(({ at, ...nodes }) =>
    JSON.stringify({ time: new Date(at), ...nodes }),
  );
  writeFileSync(file, [...s.workers.map(({ stderr }) => stderr), ...moments].join('\n'));
  return [
    ...lines,
    ...broken,
    `Seed ${seed}: FAILED after ${survived} faults. The workers' logs are in ${file}.`,
  ];
}
