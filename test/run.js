// Runs the tests: all of them, or the files and directories that are named. Flags go to `node --test`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Sandbox } from '../dist/sandbox/control-plane/sandbox.js';
import { exitOnSignals } from '../dist/sandbox/signals.js';
import { joinModules } from './harness/join-modules.js';
import { SHORT_LIVED } from './harness/short-lived.js';

const here = fileURLToPath(new URL('.', import.meta.url));
const flags = process.argv.slice(2).filter((arg) => arg.startsWith('-'));
const named = process.argv.slice(2).filter((arg) => !arg.startsWith('-'));
const cores = Math.min(availableParallelism(), 8);

// These take many minutes and install packages, so they have a command of their own.
const MACHINE = join(here, 'machine');

const STAGES = [
  // The fast tiers. Workflows spend part of their time waiting, so more files run than there are cores.
  { directories: ['unit', 'replay', 'workflows'], concurrency: cores + 1, shortLived: true },
  { directories: ['programs'], concurrency: cores + 1 },
  // Scenarios spend much of their time waiting, so more of them run than there are cores.
  { directories: ['integration'], concurrency: cores + 1, shared: true, shortLived: true },
  // These restart servers that others would rely on, so each file starts a sandbox of its own.
  { directories: ['exclusive'], concurrency: cores },
];

const stageOf = (file) =>
  STAGES.find(({ directories }) => directories.includes(relative(here, file).split(sep)[0]));
const isUnder = (file, path) => (file + sep).startsWith(resolve(path) + sep);

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const all = readdirSync(here, { recursive: true })
  .filter((file) => file.endsWith('.test.js'))
  .map((file) => join(here, file))
  .filter((file) => !isUnder(file, MACHINE))
  .sort();
for (const path of named) {
  if (isUnder(resolve(path), MACHINE))
    refuse('Run the tests of the real machine with `npm run test:machine`.');
  if (!all.some((file) => isUnder(file, path))) refuse(`There are no tests at ${path}.`);
}
const files = all.filter((file) => named.length === 0 || named.some((path) => isUnder(file, path)));
for (const file of files) {
  if (!stageOf(file)) refuse(`${file} would never run. Move it to a directory that docs/testing.md lists.`);
}

let runner;
exitOnSignals();
// The whole group, since the runner has a process for each file.
process.once('exit', () => runner?.exitCode === null && !runner.signalCode && process.kill(-runner.pid));

function scratch() {
  const directory = mkdtempSync(join(tmpdir(), 'rebootq-tests-'));
  process.once('exit', () => rmSync(directory, { recursive: true }));
  return directory;
}

/** Starts what the scenarios of many files share, and gives the environment by which they find it. */
async function share() {
  const [sandbox, worker] = await Promise.all([
    Sandbox.open().catch((error) => refuse(error.message)),
    joinModules(scratch()),
  ]);
  return { sandbox, env: { REBOOTQ_SANDBOX: sandbox.description.directory, REBOOTQ_TEST_WORKER: worker } };
}

/**
 * Replaces the unit tests with one file that imports them, since loading the product's modules takes longer than most
 * files' tests. A file that uses the environment keeps a process of its own.
 */
function joinUnitTests(files) {
  const joined = files.filter(
    (file) => isUnder(file, join(here, 'unit')) && !readFileSync(file, 'utf8').includes('process.env'),
  );
  if (joined.length < 2) return files;
  const all = join(scratch(), 'unit.test.mjs');
  const imports = joined.map((file) => `import ${JSON.stringify(pathToFileURL(file))};`);
  // This process is not short-lived, and its property tests take several times as long without the optimising compiler.
  const optimise = ["import { setFlagsFromString } from 'node:v8';", "setFlagsFromString('--opt');"];
  writeFileSync(all, [...imports, ...optimise].join('\n'));
  return [all, ...files.filter((file) => !joined.includes(file))];
}

const failed = [];
for (const stage of STAGES) {
  const own = files.filter((file) => stageOf(file) === stage);
  if (own.length === 0) continue;
  const shared = stage.shared ? await share() : undefined;
  const env = { ...process.env, REBOOTQ_SANDBOX: undefined, ...shared?.env };
  const args = [
    ...(stage.shortLived ? SHORT_LIVED : []),
    '--test',
    '--test-reporter=spec',
    `--test-concurrency=${stage.concurrency}`,
    ...flags,
    ...joinUnitTests(own),
  ];
  runner = spawn(process.execPath, args, { env, stdio: ['ignore', 'inherit', 'inherit'], detached: true });
  const [code] = await once(runner, 'exit');
  if (code !== 0) failed.push(stage.directories.join(' or '));
  await shared?.sandbox.close();
}
if (failed.length > 0) console.error(`Tests failed in: ${failed.join(', ')}.`);
process.exitCode = failed.length > 0 ? 1 : 0;
