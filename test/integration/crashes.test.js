import assert from 'node:assert/strict';
import { scenario } from '../harness/index.js';
import {
  cordonOf,
  DIES,
  evictionOf,
  fenceOf,
  gate,
  patientScenarios,
  restoreOf,
  stall,
  untilDown,
  untilNoSlot,
  untilRebootedOnce,
  untilStalled,
  workflowOf,
} from './interventions.js';

/** Kills the worker at each `[when, match]` of the proxy, and starts another while Temporal's timeouts run. */
async function crashAt(s, points) {
  const proxy = await s.apiProxy();
  const crash = async () => {
    await s.workers.at(-1).kill();
    await s.startWorker({}, { ready: false });
  };
  const rules = points.map(([when, match]) => proxy[when](match, crash));
  await s.startWorker();
  return { allHappened: () => Promise.all(rules.map(({ fired }) => fired)) };
}

patientScenarios('a worker that dies', () => {
  scenario(
    'case 3: killed just before or after the cordon patch, the next knows the cordon as its own and lifts it',
    { nodes: 2 },
    async (s, { w1, w2 }) => {
      const crashes = await crashAt(s, [
        ['before', cordonOf(w1)],
        ['after', cordonOf(w2)],
      ]);
      await s.add(w1, w2);
      await crashes.allHappened();
      await untilRebootedOnce(s, w1, w2);
    },
  );

  scenario(
    'killed just before or after an eviction, or just before the fence, the next finishes the job',
    { nodes: 1 },
    async (s, { w1 }) => {
      await s.pod('web', { on: w1 });
      let evictions = 0;
      const nthEviction = (n) => (request) => {
        const isEviction = evictionOf('web').test(`${request.method} ${request.url}`);
        return isEviction && (request.nth ??= ++evictions) === n;
      };
      const crashes = await crashAt(s, [
        ['before', nthEviction(1)],
        ['after', nthEviction(2)],
        ['before', fenceOf(w1)],
      ]);
      await s.add(w1);
      await crashes.allHappened();
      await untilRebootedOnce(s, w1);
    },
  );

  scenario(
    'killed just before or after the uncordon, the next ends the entry with no second reboot',
    { nodes: 2 },
    async (s, { w1, w2 }) => {
      const crashes = await crashAt(s, [
        ['before', restoreOf(w1)],
        ['after', restoreOf(w2)],
      ]);
      await s.add(w1, w2);
      await crashes.allHappened();
      await untilRebootedOnce(s, w1, w2);
    },
  );

  scenario(
    'killed between the fence and the command, it leaves an overdue node, which `retry` reboots',
    { nodes: 1, settings: { boot: { timeout: '1s' } } },
    async (s, { w1 }) => {
      const crashes = await crashAt(s, [['after', fenceOf(w1)]]);
      await s.add(w1);
      await crashes.allHappened();
      await s.untilEntry(w1, ({ overdue }) => overdue);
      await s.untilStatus('halted');
      assert.equal(s.machine(w1).commands.length, 0);
      assert.ok(await s.isCordoned(w1));
      await (await s.client()).retry([w1]);
      await untilRebootedOnce(s, w1);
    },
  );

  const HOOKS = ['beforeDrain', 'beforeReboot', 'afterBoot', 'afterDequeue'];
  scenario(
    'killed in the middle of every step at once, the next takes each node on from there',
    {
      timeoutMs: 360_000,
      nodes: { h1: {}, h2: {}, h3: {}, h4: {}, probed: {}, draining: {}, down: DIES, next: {} },
      settings: { limits: { maxConcurrent: 7, maxUnreachable: 7 }, drain: { probeTimeout: '5m' } },
    },
    async (s, { h1, h2, h3, h4, probed, draining, down, next }) => {
      const hooked = [h1, h2, h3, h4];
      const { open, opened } = gate();
      const inside = new Set();
      const hook = s.command(({ env }) => {
        if (env.REBOOTQ_NODE !== hooked[HOOKS.indexOf(env.REBOOTQ_HOOK)]) return undefined;
        inside.add(env.REBOOTQ_HOOK);
        return opened;
      });
      const settings = { hooks: Object.fromEntries(HOOKS.map((name) => [name, hook.argv])) };
      const [worker, unstall] = await Promise.all([
        s.startWorker(settings),
        stall(s, draining),
        s.deployment('db', { on: probed, budget: { minAvailable: 1 } }),
      ]);
      await s.add(...hooked, probed, draining, down);
      await s.until('every hook is running', () => inside.size === HOOKS.length, { timeoutMs: 150_000 });
      await untilStalled(s, draining);
      await untilDown(s, down);
      await s.until('the probe has begun', () => s.isCordoned(probed));
      await s.add(next);
      await untilNoSlot(s, next);

      await worker.kill();
      open();
      unstall();
      await s.api.delete(s.path('poddisruptionbudgets', 'db'));
      await Promise.all([s.startWorker(settings), s.machine(down).revive()]);
      await untilRebootedOnce(s, ...s.nodes);
    },
  );

  scenario(
    'case 16: killed while the reboot command runs, it does not cut the command short, and there is one reboot',
    {
      nodes: { early: { machine: { hang: 'before' } }, late: { machine: { hang: 'after', dead: true } } },
      settings: { limits: { maxConcurrent: 2 }, reboot: { retries: 2 } },
      machines: { stdout: 'rebooting\n' },
    },
    async (s, { early, late }) => {
      const machines = [early, late].map((node) => s.machine(node));
      const worker = await s.startWorker();
      await s.add(early, late);
      await s.until('both commands run', () => machines.every(({ commands }) => commands.length > 0));
      await worker.kill();
      await s.startWorker();
      await s.untilEntry(early, /has not rebooted yet/);
      await untilDown(s, late);

      for (const machine of machines) machine.release();
      await s.machine(late).revive();
      await untilRebootedOnce(s, early, late);
      for (const { commands } of machines) assert.equal(commands[0].state, 'finished');
    },
  );

  scenario(
    'case 14: a node that never returns keeps its slot through a restart and past the timeout',
    { nodes: { w1: DIES, w2: {} }, settings: { limits: { maxUnreachable: 5 } } },
    async (s, { w1, w2 }) => {
      const worker = await s.startWorker();
      await s.add(w1, w2);
      await untilDown(s, w1);
      await worker.kill();
      await s.startWorker({ boot: { timeout: '1s' } });
      assert.match((await s.untilStatus('halted')).reason, /w1 is overdue/);

      await (await s.client()).resume();
      await untilNoSlot(s, w2);
      assert.equal((await s.entry(w1)).status, 'rebooting');
      assert.ok(await s.isCordoned(w1));
      assert.equal(s.witness.wasOut(w2), false);
    },
  );

  scenario(
    'an `add` that it had begun is not carried out once its sender has given up',
    { nodes: 1 },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      const worker = await s.startWorker();
      const queue = await workflowOf(s);
      const deadline = Date.now() + 5000;
      const lookUp = proxy.before(/^GET \S*nodes\?limit=1 /, () => worker.kill());
      const request = { request: 'given-up-on', target: { nodes: [w1] }, deadline };
      const refused = assert.rejects(queue.executeUpdate('add', { args: [request] }), ({ cause }) =>
        /too late|no worker answered in time/.test(cause.message),
      );
      await Promise.race([lookUp.fired, refused]);
      await s.startWorker();
      await refused;
      assert.deepEqual(await (await s.client()).list(), []);
    },
  );

  scenario(
    'a cancel or a pause that Temporal accepts with no worker running prevents the reboot',
    {
      nodes: 4,
      settings: { limits: { maxConcurrent: 4 } },
      allow: { reboots: { w1: 0, w2: 0, w3: 0 } },
    },
    async (s, { w1, w2, w3, w4 }) => {
      const proxy = await s.apiProxy();
      const worker = await s.startWorker();
      // Each node is empty, and its last check has passed: only the fence is still to be written.
      const fences = s.nodes.map((node) => proxy.swallow(fenceOf(node)));
      await s.add(w1, w2, w3, w4);
      await Promise.all(fences.map(({ fired }) => fired));
      await worker.kill();
      await proxy.heal();

      const client = await s.client({ requestTimeout: '3s' });
      const [cancelled, paused] = await Promise.all([
        client.cancel([w1]),
        client.pause({ reason: 'not tonight' }),
        s.run('temporal', 'workflow', 'signal', '--workflow-id', s.workflowId(w2), '--name', 'cancel'),
        (await workflowOf(s, w3)).cancel(),
      ]);
      assert.deepEqual([cancelled.confirmed, paused.confirmed], [false, false]);

      await s.startWorker();
      for (const node of [w1, w2, w3]) await s.untilEntry(node, 'cancelled');
      await s.untilEntry(w4, 'queued');
      assert.equal(await s.isCordoned(w4), false);
      assert.deepEqual(s.witness.commands, []);
      await (await s.client()).resume();
      await untilRebootedOnce(s, w4);
    },
  );
});

patientScenarios('a worker that is stopped', () => {
  scenario(
    'SIGTERM ends it with exit 0, lets a reboot command run on, and leaves a drain to the next',
    { nodes: { w1: { machine: { hang: 'before' } }, w2: {} }, settings: { limits: { maxConcurrent: 2 } } },
    async (s, { w1, w2 }) => {
      const machine = s.machine(w1);
      const [worker, unstall] = await Promise.all([s.startWorker(), stall(s, w2)]);
      await s.add(w1, w2);
      await untilStalled(s, w2);
      await s.until('the command runs', () => machine.commands.length > 0);

      const [{ code }] = await Promise.all([worker.stop(), s.startWorker()]);
      assert.equal(code, 0);
      assert.equal(machine.commands[0].state, 'running');
      machine.release();
      unstall();
      await untilRebootedOnce(s, w1, w2);
      assert.equal(machine.commands[0].state, 'finished');
      assert.equal((await s.entry(w2)).drainAttempts, 0);
    },
  );

  scenario(
    "case 17: when the worker's own pod is evicted, the roll-out goes on once it is back",
    { nodes: 2 },
    async (s, { w1, w2 }) => {
      const proxy = await s.apiProxy();
      const [worker] = await Promise.all([s.startWorker(), s.deployment('rebootq', { on: w1 })]);
      const evicted = proxy.after(evictionOf('rebootq-[^/]*'), () => worker.signal('SIGTERM'));
      await s.add(w1, w2);
      await evicted.fired;
      assert.equal((await worker.exited).code, 0);
      await s.startWorker();
      await untilRebootedOnce(s, w1, w2);
    },
  );

  scenario(
    'one that freezes at the fence, and wakes when another has rebooted the node, runs no command',
    { nodes: 1 },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      const frozen = await s.startWorker();
      const { open, opened } = gate();
      const patch = proxy.before(fenceOf(w1), () => (frozen.signal('SIGSTOP'), opened));
      await s.add(w1);
      await s.until('the worker is frozen', () => patch.hits > 0);
      await s.startWorker();
      await s.untilEntry(w1, 'rebooted');

      open();
      assert.equal((await patch.fired).code, 409);
      frozen.signal('SIGCONT');
      assert.equal((await frozen.stop()).code, 0);
      await untilRebootedOnce(s, w1);
    },
  );

  scenario(
    'three workers share a roll-out within its limits, and two carry on when one is killed',
    { nodes: ['w1', 'w2', 'w3', 'w4', 'w5', 'cp1'], settings: { limits: { maxConcurrent: 2 } } },
    async (s, { w1, w2, w3, cp1 }) => {
      const [first] = await Promise.all([
        s.startWorker(),
        s.startWorker(),
        s.startWorker(),
        s.deployment('web', { on: [w1, w2, w3], budget: { maxUnavailable: 1 } }),
      ]);
      const client = await s.client();
      await client.add([w1, w2, w3]);
      await untilRebootedOnce(s, w1, w2, w3);

      await client.pause();
      const rest = s.nodes.slice(3);
      await client.add(rest);
      await first.kill();
      await client.resume();
      await untilRebootedOnce(s, ...rest);
      assert.equal(s.witness.reboots.at(-1), cp1);
    },
  );
});
