// `npm run bench`: measures the built worker and CLI on the sandbox. docs/performance.md has the method.
import { availableParallelism, cpus, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../values/errors.js';
import { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { exitOnSignals } from '../sandbox/signals.js';
import { compare } from './compare.js';
import { printTable, type Verdict } from './figures.js';
import { idle } from './idle.js';
import { benchJanitors } from './janitors.js';
import { MIXED_NODES } from './mixed-cluster.js';
import { mixed } from './mixed.js';
import { scale } from './scale.js';
import { selection } from './selection.js';
import { SHAPES, type Shape } from './shapes.js';

interface Options {
  runs: number;
  nodes?: number;
  seconds: number;
}

async function onSandbox(measure: (sandbox: Sandbox) => Promise<Verdict[]>): Promise<Verdict[]> {
  await using sandbox = await Sandbox.open({ ui: false });
  return await measure(sandbox);
}

const rolling =
  (shape: Shape) =>
  ({ runs, nodes = shape.nodes }: Options): Promise<Verdict[]> =>
    onSandbox((sandbox) => compare(sandbox, { ...shape, nodes }, runs));

const PARTS = {
  reference: rolling(SHAPES.reference),
  tight: rolling(SHAPES.tight),
  lifelike: rolling(SHAPES.lifelike),
  mixed: ({ runs, nodes = MIXED_NODES }) => onSandbox((sandbox) => mixed(sandbox, nodes, runs)),
  scale: ({ nodes = 5000 }) => scale(nodes),
  selection: ({ nodes = 5000 }) => Promise.resolve(selection(nodes)),
  idle: ({ seconds }) => onSandbox((sandbox) => idle(sandbox, seconds * 1000)),
  janitors: () => benchJanitors().then(() => []),
} satisfies Record<string, (options: Options) => Promise<Verdict[]>>;
type Part = keyof typeof PARTS;

const between = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

async function bench(parts: Part[], options: Options): Promise<void> {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), ${memory}, Node ${process.version}.`);
  console.log('Temporal and the control plane are real. Kubelets and machines are simulated.');
  const verdicts: Verdict[] = [];
  for (const part of parts) {
    try {
      verdicts.push(...(await PARTS[part](options)));
    } catch (error) {
      console.error(`\nThe part "${part}" failed: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  if (verdicts.length === 0) return;
  if (verdicts.some(([, , , met]) => !met)) process.exitCode = 1;
  printTable('Targets', [
    ['Measure', 'Target', 'Measured', 'Verdict'],
    ...verdicts.map(([measure, target, figure, met]) => [measure, target, figure, met ? 'met' : 'MISSED']),
  ]);
}

exitOnSignals();
const names = Object.keys(PARTS);
await new Command('npm run bench --')
  .addArgument(new Argument('[parts...]', 'what to measure').choices(names).default(names, 'all'))
  .option('--runs <count>', 'roll-outs of each shape, with each driver', between(1, 100), 3)
  .option('--nodes <count>', "the fleet's size, in place of each part's own", between(6, 10_000))
  .option('--seconds <count>', 'how long idle queues are watched', between(90, 86_400), 90)
  .action(bench)
  .parseAsync();
process.exit();
