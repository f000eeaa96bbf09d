import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { scenario } from '../harness/index.js';
import {
  cordonOf,
  DIES,
  eventsOf,
  fenceOf,
  gate,
  HELD,
  patientScenarios,
  restoreOf,
  stall,
  unhold,
  untilDown,
  untilRebootedOnce,
  untilStalled,
} from './interventions.js';

patientScenarios('an API server that fails', () => {
  scenario(
    'a lost reply to the cordon, the fence or the uncordon costs neither a reboot nor a mark',
    { nodes: 1 },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      const rules = [cordonOf, fenceOf, restoreOf].map((patchOf) => proxy.dropResponse(patchOf(w1)));
      await s.startWorker();
      await s.add(w1);
      await untilRebootedOnce(s, w1);
      assert.deepEqual(
        rules.map(({ hits }) => hits),
        [1, 1, 1],
      );
    },
  );

  scenario(
    'a cancel that arrives while the reply to the fence is lost takes the fence off again',
    { nodes: 1, allow: { reboots: 0 } },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      const temporal = await s.temporalClient();
      proxy.after(fenceOf(w1), () => temporal.workflow.getHandle(s.workflowId(w1)).signal('cancel'));
      proxy.dropResponse(fenceOf(w1));
      await s.startWorker();
      await s.add(w1);
      await s.untilEntry(w1, 'cancelled');
      assert.equal(await s.isCordoned(w1), false);
    },
  );

  scenario(
    'a node is not overdue for the time that its last check took',
    { nodes: 1, settings: { boot: { timeout: '1s' } }, machines: { dead: true } },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      const refusals = proxy.reply(fenceOf(w1), 500, { times: 4 });
      await s.startWorker();
      await s.add(w1);
      await s.untilStatus('halted');
      assert.equal(refusals.hits, 4);
      assert.equal(s.machine(w1).commands.length, 1);
    },
  );

  scenario(
    'while it hangs nothing starts from the stale cache, and the queue says why',
    { nodes: 2 },
    async (s, { w1, w2 }) => {
      const proxy = await s.apiProxy();
      await s.startWorker();
      const client = await s.client();
      await client.pause();
      await s.add(w1);
      proxy.hang();
      await s.machine(w2).fallOver();
      await client.resume();
      await s.untilEntry(w1, /^Cluster /);

      await proxy.heal();
      await s.untilEntry(w1, /^Unreachable .*w2/);
      assert.equal(s.witness.wasOut(w1), false);
      await s.machine(w2).recover();
      await untilRebootedOnce(s, w1);
    },
  );

  scenario(
    'what changes while watches have expired, are cut or are refused is seen afterwards',
    { nodes: { w1: HELD, w2: {}, w3: DIES }, settings: { limits: { maxConcurrent: 3, maxUnreachable: 1 } } },
    async (s, { w1, w2, w3 }) => {
      const proxy = await s.apiProxy();
      const [unstall] = await Promise.all([stall(s, w2), s.startWorker()]);
      await s.add(w1, w2, w3);
      await untilStalled(s, w2);
      await untilDown(s, w3);

      const faults = [
        [w1, () => assert.ok(proxy.expireWatches() > 0), () => unhold(s, w1)],
        [w2, () => assert.ok(proxy.cutWatches() > 0), unstall],
        [w3, () => proxy.refuse(), () => s.machine(w3).revive()],
      ];
      for (const [node, breakWatches, change] of faults) {
        const { open, opened } = gate();
        proxy.before(
          ({ method }) => method === 'GET',
          () => opened,
          { times: Infinity },
        );
        breakWatches();
        await change();
        open();
        await proxy.heal();
        await untilRebootedOnce(s, node);
      }
    },
  );

  scenario(
    'an idle or blocked queue asks it nothing, and its histories are still',
    { nodes: { w1: HELD, w2: {}, w3: DIES }, settings: { limits: { maxConcurrent: 3 } } },
    async (s, { w1, w2, w3 }) => {
      const [unstall] = await Promise.all([stall(s, w2), s.startWorker()]);
      // Longer than any interval at which the worker does something by itself.
      const staysStill = (...nodes) => {
        const activity = async () => ({
          requests: await s.audit.count({}),
          events: await Promise.all(
            [undefined, ...nodes].map(async (node) => (await eventsOf(s, node)).length),
          ),
        });
        const isStill = async () => {
          const before = await activity();
          assert.ok(before.requests > 0);
          await sleep(7000);
          assert.deepEqual(await activity(), before);
          return true;
        };
        return s.until('nothing happens', isStill);
      };
      await staysStill();

      await s.add(w1, w2, w3);
      await s.untilEntry(w1, /hold/);
      await untilStalled(s, w2);
      await untilDown(s, w3);
      await staysStill(w1, w2, w3);
      unstall();
      await untilRebootedOnce(s, w2);
    },
  );
});

patientScenarios('a worker that loses Temporal', () => {
  scenario(
    'runs no command that it cannot get leave for, and goes on when Temporal is back',
    { nodes: 1 },
    async (s, { w1 }) => {
      const temporal = await s.temporalProxy();
      const [unstall] = await Promise.all([stall(s, w1), s.startWorker()]);
      await s.add(w1);
      await untilStalled(s, w1);
      temporal.refuse();
      unstall();
      await s.until('the node is empty', async () => (await s.podsOn(w1)).length === 0);
      await s.until('the worker has noticed', () =>
        s.workers[0].logs.some(({ msg }) => msg?.startsWith("cannot check on the queue's workflow")),
      );
      assert.deepEqual(s.witness.commands, []);
      await temporal.heal();
      await untilRebootedOnce(s, w1);
    },
  );
});
