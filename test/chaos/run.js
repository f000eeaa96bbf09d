import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '../../dist/sandbox/kube/objects.js';
import { firstRelease } from '../harness/first-release.js';
import { startApps, syncApps } from './apps.js';
import { Book } from './book.js';
import { Crew } from './crew.js';
import { Dice } from './dice.js';
import { INFRASTRUCTURE, INTERFERENCE } from './faults.js';
import { MAINTENANCE_FAULTS } from './maintenance-faults.js';
import { addPoolNodes, endMaintenance, MAINTENANCE, maintenanceSettings, tally } from './maintenance.js';
import { add, lookAfter, openBudgets, USE } from './operator.js';
import { unreplayable } from './replay.js';
import { SURGE } from './surge-faults.js';
import { buildWithoutFence } from './without-fence.js';

const SETTLE_MS = 150_000;
/** The first release's workers serve the first quarter of a run, but at most a minute of it. */
const beforeUpgrade = (minutes) => Math.min(minutes / 4, 1) * 60_000;
const zone = (i) => ({ zone: 'abc'[i % 3] });

/** The fleet and the settings of a chaos run, for a scenario or `Fixture.open`. */
export const CHAOS = {
  nodes: {
    cp1: {},
    cp2: {},
    ...Object.fromEntries(Array.from({ length: 9 }, (_, i) => [`w${i + 1}`, zone(i)])),
  },
  machines: { lingerMs: 200, bootMs: 1000 },
  pods: { startMs: 300, stopMs: 400 },
  settings: (s) => ({
    controlPlaneSelector: `${s.fleet.nodeSelector},node-role.kubernetes.io/control-plane`,
    limits: { maxConcurrent: 3, groups: [{ label: 'topology.kubernetes.io/zone', maxConcurrent: 2 }] },
    // The first release refuses settings that it does not know.
    drain: { timeout: '15s', ...(!s.release && { surge: true, defaultBudgetWait: '10s' }) },
    boot: { timeout: '15s', watchFor: '4s' },
  }),
  // The book counts reboots, by request.
  allow: { reboots: Infinity },
  timeoutMs: 2 * SETTLE_MS,
};

/**
 * Uses the queue and strikes it with faults for a while, lets it finish, and judges what the witness saw.
 * `only` narrows the faults down to those whose names it matches. `lingerMs` is how long a machine stays up when the
 * workers are killed during its command. The run begins on the first release and upgrades, unless it is `withoutFence`.
 * Parks, repairs and updates come only after that upgrade. Runs that share a sandbox `meet` before and after the faults,
 * since one's restart of a server would otherwise strike another while it is being set up or judged.
 */
export async function runChaos(
  s,
  { seed, minutes, only = /./, withoutFence = false, lingerMs, say = () => {}, meet = () => {} },
) {
  const [api, temporal] = await Promise.all([s.apiProxy(), s.temporalProxy()]);
  if (!withoutFence) s.release = await firstRelease();
  const crew = new Crew(s, withoutFence ? { bin: buildWithoutFence(s.directory) } : {});
  await Promise.all([crew.replenish().then(() => crew.running[0].ready()), startApps(s)]);
  const book = new Book(s);
  const run = {
    s,
    api,
    temporal,
    crew,
    book,
    lingerMs,
    client: await s.temporalClient(),
    queue: await s.client({ requestTimeout: '5s' }),
  };
  await add({ ...run, queue: await s.client(), dice: new Dice(seed, 'first') });
  await meet('start');

  const endsAt = Date.now() + minutes * 60_000;
  const going = () => Date.now() < endsAt && book.rebootedWrongly().length === 0;
  const faults = new Map();
  const lane = async (name, acts, [least, most], counts) => {
    const dice = new Dice(seed, name);
    for (const act of dice.deck(Object.keys(acts).filter((key) => !counts || only.test(key)))) {
      if (!going()) return;
      // An operator's act may well fail during an outage.
      const struck = await (async () => acts[act]({ ...run, dice }))().catch(() => false);
      if (struck) counts?.set(act, (counts.get(act) ?? 0) + 1);
      if (struck) say(act);
      if (struck || !counts) await sleep(dice.between(least, most));
      else await sleep(200);
    }
  };
  let settled = false;
  const keepUp = async (act, every) => {
    for (; !settled; await sleep(every)) await act().catch(() => {});
  };
  const operatorsDice = new Dice(seed, 'operator');
  const upkeep = Promise.all([
    keepUp(() => crew.replenish(), 300),
    keepUp(() => lookAfter({ ...run, dice: operatorsDice }), 1500),
    keepUp(() => endMaintenance(run), 1000),
    keepUp(() => syncApps(s), 1500),
  ]);

  const broken = [];
  try {
    const upgraded = s.release ? upgrade(run, beforeUpgrade(minutes), say) : Promise.resolve();
    await Promise.all([
      upgraded.then(() => lane('surge', SURGE, [1000, 4000], faults)),
      !withoutFence && upgraded.then(() => lane('maintenance', MAINTENANCE, [1500, 5000])),
      !withoutFence && upgraded.then(() => lane('aimed', MAINTENANCE_FAULTS, [1000, 4000], faults)),
      lane('use', USE, [300, 1500]),
      lane('infrastructure', INFRASTRUCTURE, [2000, 6000], faults),
      lane('interference', INTERFERENCE, [1000, 4000], faults),
    ]);
    await meet('end');
    broken.push(...(book.rebootedWrongly().length > 0 ? [] : await settle(run)));
  } finally {
    settled = true;
    await upkeep;
  }
  broken.push(...book.rebootedWrongly());
  book.discountAbandoned(s.witness.timeline);
  if (broken.length === 0) await s.verify().catch(({ message }) => broken.push(...message.split('\n')));
  const { replayed, failures } = broken.length === 0 ? await unreplayable(run) : { failures: [] };
  broken.push(...failures);
  const survived = [...faults.values()].reduce((sum, count) => sum + count, 0);
  const hitsOf = (aimed) => Object.keys(aimed).reduce((sum, fault) => sum + (faults.get(fault) ?? 0), 0);
  return {
    broken,
    survived,
    duringSurge: hitsOf(SURGE),
    duringMaintenance: hitsOf(MAINTENANCE_FAULTS),
    maintenance: tally(s),
    replayed,
    upgrade: run.upgrade,
    faults,
    requests: book.requests.length,
    reboots: s.witness.reboots.length,
    retries: book.retries.length,
  };
}

/** Replaces the first release's workers and client while faults go on, if possible when a node is out. */
async function upgrade(run, afterMs, say) {
  const { s, crew } = run;
  await sleep(afterMs);
  await s.until('a node is out', () => s.witness.out.length > 0, { timeoutMs: afterMs }).catch(() => {});
  await crew.upgrade(maintenanceSettings(s));
  run.upgrade = { rebootsBefore: s.witness.reboots.length, out: s.witness.out.length };
  run.queue = await s.client({ requestTimeout: '5s' });
  await addPoolNodes(s);
  say('upgrade from the first release');
}

/** With the faults over, the queue must come to an end by itself: a slot that leaked would keep it from that. */
async function settle({ s, book }) {
  const queue = await s.client();
  for (const node of s.nodes) s.machine(node).clearNext().set({ update: 'succeeds' });
  await s.until('the budgets are open', () => openBudgets(s));
  const isOver = async () => {
    const open = await queue.list();
    if (open.length > 0) throw new Error(`these are open: ${JSON.stringify(open)}`);
    const unfit = [...s.fleet.nodes.objects.values()].filter(
      (node) => node.spec.unschedulable || !isReady(node),
    );
    if (unfit.length > 0)
      throw new Error(`these are not in service: ${unfit.map(({ metadata }) => metadata.name)}`);
    return (await queue.status()).state === 'running' && s.witness.out.length === 0;
  };
  try {
    await s.until('the queue is empty and no node is out', isOver, { timeoutMs: SETTLE_MS, intervalMs: 500 });
    return book.lost();
  } catch (error) {
    return [`The queue did not finish. ${error.message}`];
  }
}
