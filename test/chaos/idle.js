// `npm run chaos -- --idle`: see docs/promises.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Fixture } from '../harness/fixture.js';
import { Crew } from './crew.js';
import { Dice } from './dice.js';
import { INFRASTRUCTURE, INTERFERENCE } from './faults.js';

const HOLD = 'rebootq/hold';
/** A lost worker's work resumes within a minute. The rest is for a new worker's start on a busy machine, and the reboot. */
const PATIENCE = { timeoutMs: 120_000 };

/** These strike every queue of the sandbox, so they get a round to themselves. */
const SHARED = ['restart Temporal', 'restart the API server'];
const OWN = [
  'kill -9 a worker',
  'SIGTERM a worker',
  'freeze a worker',
  'hang the API server',
  'cut off the API server',
  'expire the watches',
  'hang Temporal',
  ...['Cancel', 'Terminate', 'Reset'].flatMap((action) => [
    `${action} the queue`,
    `${action} a queued entry`,
  ]),
];

/** Only an idle queue's one activity has a heartbeat timeout of more than a few seconds. */
async function isIdle({ s, client }) {
  const { raw } = await client.workflow.getHandle(s.workflowId()).describe();
  const { events } = await client.workflow.getHandle(s.workflowId()).fetchHistory();
  const last = events.findLast((event) => event.activityTaskScheduledEventAttributes);
  const { heartbeatTimeout } = last.activityTaskScheduledEventAttributes;
  return raw.pendingActivities.length === 1 && Number(heartbeatTimeout?.seconds) > 30;
}

/** A queue with a node that an owner holds and a parked one, and with one worker. */
async function idleQueue(sandbox) {
  const s = await Fixture.open(sandbox, { nodes: ['held', 'parked', 'spare'] });
  const [api, temporal, client] = await Promise.all([s.apiProxy(), s.temporalProxy(), s.temporalClient()]);
  const crew = Object.assign(new Crew(s, {}), { size: 1 });
  await s.patchNode('held', { metadata: { annotations: { [HOLD]: 'chaos' } } });
  await crew.replenish();
  await crew.running[0].ready();
  const queue = await s.client();
  await queue.park([s.fleet.nodeName('parked')], { reason: 'chaos' });
  await s.untilEntry('parked', 'parked', PATIENCE);
  await s.add('held');
  return { s, api, temporal, client, crew, queue, book: { excuse() {} } };
}

/** Strikes, and then changes only the cluster, so that nothing but the worker's own watches can wake the queue. */
async function strike(run, fault) {
  const { s, crew } = run;
  await s.until('the queue is idle', () => isIdle(run), { ...PATIENCE, intervalMs: 2000 });
  if (!(await { ...INFRASTRUCTURE, ...INTERFERENCE }[fault]({ ...run, dice: new Dice(1, fault) })))
    throw new Error('the fault found nothing to strike');
  const struckAt = Date.now();
  const until = (what, test) => s.until(what, () => crew.replenish().then(test), PATIENCE);

  const cancels = /^(Cancel|Terminate) a queued entry/.test(fault);
  if (cancels) await s.untilEntry('held', 'cancelled', PATIENCE);
  await until('the API server answers', () =>
    s.patchNode('held', { metadata: { annotations: { [HOLD]: null } } }),
  );
  if (cancels) await s.add('held');
  await s.patchNode('parked', { spec: { unschedulable: null } });
  await until('the parked node is cordoned again', async () => (await s.node('parked')).spec.unschedulable);
  await until('the node that was held is rebooted', () => s.machine('held').commands.length > 0);
  const seconds = (Date.now() - struckAt) / 1000;

  await s.untilEntry('held', 'rebooted', PATIENCE);
  await run.queue.unpark([s.fleet.nodeName('parked')]);
  await s.untilEntry('parked', 'unparked', PATIENCE);
  await s.verify();
  return seconds;
}

/** Lets each fault that matches `only` strike an idle queue of its own, and prints what came of it. True if all were well. */
export async function runIdleFaults(sandbox, { only = /./ }) {
  const rounds = [OWN, ...SHARED.map((fault) => [fault])].map((faults) =>
    faults.filter((fault) => only.test(fault)),
  );
  const verdicts = [];
  for (const faults of rounds) {
    const tried = faults.map(async (fault, i) => {
      // A worker's start takes a core for a few seconds.
      await sleep(i * 2000);
      let run;
      try {
        run = await idleQueue(sandbox);
        const seconds = await strike(run, fault);
        console.log(`ok      ${fault}: the next command ran ${seconds.toFixed(1)} s later`);
        return true;
      } catch (error) {
        console.log(`FAILED  ${fault}: ${error.message}`);
        return false;
      } finally {
        await run?.s.close();
      }
    });
    verdicts.push(...(await Promise.all(tried)));
  }
  if (verdicts.length === 0) console.log(`No fault of an idle queue matches ${only}.`);
  return verdicts.length > 0 && verdicts.every(Boolean);
}
