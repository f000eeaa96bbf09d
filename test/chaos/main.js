// `npm run chaos`: see docs/promises.md.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Sandbox } from '../../dist/sandbox/control-plane/sandbox.js';
import { exitOnSignals } from '../../dist/sandbox/signals.js';
import { runCrashPoints } from '../crash-points/real.js';
import { runIdleFaults } from './idle.js';
import { runSeeds } from './seeds.js';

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
    '--seed <n,...>',
    'fixes the order of the faults, though not their timing; several run side by side, each on a queue of its own',
    (text) => [...new Set(text.split(',').map(number(0, 2 ** 32)))],
    [randomInt(1e6)],
  )
  .option('--minutes <m>', 'how long faults strike', number(0.1, 600), 2)
  .option('--only <pattern>', 'only the faults or the crash points whose names match this', pattern)
  .addOption(
    new Option(
      '--crash-points',
      'in place of random faults, kill the worker on each side of each write',
    ).conflicts(['seed', 'minutes']),
  )
  .addOption(
    new Option('--idle', 'in place of random faults, let each fault strike a queue that is idle').conflicts([
      'seed',
      'minutes',
      'crashPoints',
      'withoutFence',
    ]),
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
const sandbox = await Sandbox.open();
const run = options.crashPoints ? runCrashPoints : options.idle ? runIdleFaults : runSeeds;
const isWell = await run(sandbox, { ...options, say });
await sandbox.close();
process.exit(isWell ? 0 : 1);
