// `npm run chaos -- --crash-points`: see docs/promises.md.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { buildWithoutFence } from '../chaos/without-fence.js';
import { Fixture } from '../harness/fixture.js';
import { joinModules } from '../harness/join-modules.js';
import { pointsOf, runScenario } from './run.js';
import { SCENARIOS } from './scenarios.js';
import { isWrite, nameOf } from './writes.js';

/** Some writes depend on timing, so a run may pass its point by. */
const TRIES = 3;

/** The built worker in a process of its own, behind a proxy in front of the real API server. */
const realRig = (sandbox, bin) => ({
  open: (options) => Fixture.open(sandbox, options),
  startWorker: (s) => s.startWorker({}, { bin, ready: false }),
  async tap(s, trap) {
    const proxy = await s.apiProxy();
    const name = (request) => nameOf(request, s.fleet.prefix);
    const always = { times: Infinity };
    proxy.before(
      isWrite,
      async (request) => (request.swallowed = !(await trap.before(name(request)))),
      always,
    );
    proxy.after(isWrite, (request) => request.code < 300 && trap.after(name(request)), always);
  },
});

const titleOf = (scenario, { when, write }) => `${scenario}: ${when} ${write}`;

function verdictOf({ faults, reached, prices }) {
  if (faults.length > 0) return 'FAILED';
  if (!reached) return 'NOT REACHED';
  return prices.length > 0 ? 'held' : 'ok';
}

/** A pattern that begins with a scenario's name and a colon spares the other scenarios their clean runs. */
function scenariosFor({ source }) {
  const names = Object.keys(SCENARIOS);
  const named = names.find((name) => source.replace(/^\^/, '').startsWith(`${name}:`));
  const outsideGroups = source.replace(/\\./g, '').replace(/\([^()]*\)/g, '');
  return named && !outsideGroups.includes('|') ? [named] : names;
}

/** Tries every crash point whose title matches `only`, prints what came of it, and resolves to whether all is well. */
export async function runCrashPoints(sandbox, { only = /./, withoutFence = false, parallel, say }) {
  const directory = mkdtempSync(join(sandbox.description.directory, 'product-'));
  const rig = realRig(sandbox, withoutFence ? buildWithoutFence(directory) : await joinModules(directory));
  const limit = pLimit(parallel);
  const started = performance.now();
  const run = (scenario, point) =>
    runScenario(rig, SCENARIOS[scenario], point).catch((error) => ({
      faults: [`the run could not be made: ${error.message}`],
      prices: [],
      log: error.stack,
    }));

  const tryPoint = async (scenario, point) => {
    let result;
    for (let tries = 0; tries < TRIES && (!result || verdictOf(result) === 'NOT REACHED'); tries++)
      result = await run(scenario, point);
    const title = titleOf(scenario, point);
    say(`${verdictOf(result).padEnd(11)} ${title}`);
    return { ...result, title, verdict: verdictOf(result) };
  };
  const tryScenario = async (scenario) => {
    const clean = await limit(() => run(scenario));
    if (clean.faults.length > 0)
      return { scenario, results: [{ ...clean, title: `${scenario}: the clean run`, verdict: 'FAILED' }] };
    const points = pointsOf(clean.recording).filter((point) => only.test(titleOf(scenario, point)));
    say(
      `${scenario}: ${clean.recording.length} writes and commands recorded, ${points.length} points to try`,
    );
    const results = await limit.map(points, (point) => tryPoint(scenario, point));
    return { scenario, writes: clean.recording.length, results };
  };
  const tried = await Promise.all(scenariosFor(only).map(tryScenario));
  return summarise(tried, only, (performance.now() - started) / 1000);
}

function summarise(tried, only, seconds) {
  const all = tried.flatMap(({ results }) => results);
  const verdicts = ['ok', 'held', 'NOT REACHED', 'FAILED'];
  const having = (verdict, results = all) => results.filter((result) => result.verdict === verdict);
  const row = (name, ...cells) =>
    console.log(name.padEnd(12) + cells.map((cell) => String(cell).padStart(13)).join(''));
  row('scenario', 'writes', 'points', ...verdicts.map((verdict) => verdict.toLowerCase()));
  for (const { scenario, writes = '-', results } of tried)
    row(scenario, writes, results.length, ...verdicts.map((verdict) => having(verdict, results).length));

  for (const { title, prices } of having('held'))
    console.log(`held         ${title}\n               ${prices.join('; ')}`);
  for (const { title } of having('NOT REACHED'))
    console.log(`NOT REACHED  ${title}\n               ${TRIES} runs ended without coming to this write`);
  for (const { title, faults } of having('FAILED'))
    console.log(
      [`FAILED       ${title}`, ...faults.map((line) => line.slice(0, 400))].join('\n               '),
    );

  if (all.length === 0) {
    console.log(
      `No crash point matches ${only}. A title reads like "reboot: after run the reboot command on w1".`,
    );
    return false;
  }
  const [failed, missed] = [having('FAILED'), having('NOT REACHED')];
  if (failed.length > 0) {
    const file = join(mkdtempSync(join(tmpdir(), 'rebootq-crash-points-')), 'failures.log');
    writeFileSync(
      file,
      failed.map(({ title, faults, log }) => [title, ...faults, log].join('\n')).join('\n\n'),
    );
    console.log(`The writes and the workers' logs of the failed runs are in ${file}.`);
  }
  const isWell = failed.length + missed.length === 0;
  const outcome = isWell
    ? 'all reached, no promise broken'
    : `${failed.length} FAILED, ${missed.length} not reached`;
  console.log(`${all.length} crash points in ${Math.round(seconds)} s: ${outcome}.`);
  return isWell;
}
