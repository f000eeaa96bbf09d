// `npm run chaos`: see docs/promises.md.
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Sandbox } from '../../dist/sandbox/control-plane/sandbox.js';
import { exitOnSignals } from '../../dist/sandbox/signals.js';
import { runCrashPoints } from '../crash-points/real.js';
import { Fixture } from '../harness/fixture.js';
import { CHAOS, runChaos } from './run.js';

const number = (least, most) => (text) => {
  if (text.trim() !== '' && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a number from ${least} to ${most}.`);
};

function pattern(text) {
  try {
    return new RegExp(text);
  } catch ({ message }) {
    throw new InvalidArgumentError(message);
  }
}

const options = new Command('npm run chaos --')
  .description('Uses a queue on the sandbox while faults strike it, and checks the seven promises.')
  .option(
    '--seed <n>',
    'fixes the order of the faults, though not their timing',
    number(0, 2 ** 32),
    randomInt(1e6),
  )
  .option('--minutes <m>', 'how long faults strike', number(0.1, 600), 2)
  .option('--only <pattern>', 'only the faults or the crash points whose names match this', pattern)
  .addOption(
    new Option(
      '--crash-points',
      'in place of random faults, kill the worker on each side of each write',
    ).conflicts(['seed', 'minutes']),
  )
  .option(
    '--parallel <n>',
    'how many crash points are tried at once',
    (text) => Math.floor(number(1, 64)(text)),
    8,
  )
  .option('--without-fence', 'run a copy of the product with its fence removed, which must fail')
  .parse()
  .opts();

exitOnSignals();
const say = (act) => console.error(`${new Date().toISOString().slice(11, 23)}  ${act}`);
if (options.crashPoints) {
  const sandbox = await Sandbox.open();
  const isWell = await runCrashPoints(sandbox, { ...options, say });
  await sandbox.close();
  process.exit(isWell ? 0 : 1);
}

console.log(`Chaos run with seed ${options.seed}, for ${options.minutes} min.`);
const sandbox = await Sandbox.open();
const s = await Fixture.open(sandbox, CHAOS);
const result = await runChaos(s, { ...options, say });
const { broken, survived, replayed, upgrade, faults, requests, reboots, retries, maintenance } = result;

for (const [fault, count] of [...faults].sort()) console.log(`${String(count).padStart(5)}  ${fault}`);
console.log(
  `${requests} entries, ${reboots} reboots, ${retries} retries of a node whose worker died just before the command.`,
);
console.log(
  `${maintenance.parks} parks, ${maintenance.repairs} repairs (${maintenance.automatic} automatic) with ${maintenance.steps} steps, and ${maintenance.updates} updates.`,
);
console.log(
  `${result.duringSurge} of the faults hit a surge, and ${result.duringMaintenance} a park, a repair or an update.`,
);
if (upgrade) {
  console.log(
    `It began on release 0.1.0, and was upgraded after ${upgrade.rebootsBefore} reboots, with ${upgrade.out} of its nodes out.`,
  );
}
if (broken.length === 0) {
  console.log(
    `Seed ${options.seed}: ${survived} faults survived, ${replayed} histories replayed, no promise broken.`,
  );
} else {
  const file = join(tmpdir(), `rebootq-chaos-${s.id}.log`);
  const moments = s.witness.timeline.map(({ at, ...nodes }) =>
    JSON.stringify({ time: new Date(at), ...nodes }),
  );
  writeFileSync(file, [...s.workers.map(({ stderr }) => stderr), ...moments].join('\n'));
  console.log(
    `${broken.join('\n')}\nSeed ${options.seed}: FAILED after ${survived} faults. The workers' logs are in ${file}.`,
  );
}
await s.close();
await sandbox.close();
process.exit(broken.length === 0 ? 0 : 1);
