import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilEvents, untilNamed } from '../harness/guard-checks.js';
import { scenario, scenarios } from '../harness/index.js';
import { webServer } from '../harness/web-server.js';

const HOOKS = ['beforeDrain', 'beforeReboot', 'afterBoot', 'afterBackOff', 'afterDequeue'];
const timeoutMs = 400_000;
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

scenarios('guards on the steps of a reboot', () => {
  const longBackOff = { drain: { backoff: { initial: '1h', max: '1h' } } };
  scenario(
    'hooks run in order, back the entry off, and are told every outcome',
    { nodes: 4, settings: longBackOff, timeoutMs },
    async (s, { w1, w2, w3, w4 }) => {
      const failing = new Set(['beforeDrain', 'beforeReboot', 'afterBoot']);
      const seen = [];
      const hook = s.command(async ({ env }) => {
        const { REBOOTQ_HOOK: name, REBOOTQ_NODE: node, REBOOTQ_OUTCOME: outcome } = env;
        const cordoned = (await s.node(node))?.spec.unschedulable;
        seen.push({ node, step: [name, cordoned && 'cordoned', outcome].filter(Boolean).join(' ') });
        // Long enough for the gate's last yes to go stale.
        if (name === 'beforeDrain' && stepsOf(node).length === 3) await sleep(2100);
        return failing.has(name) || node === w2 ? { code: 1, stderr: 'no quorum\n' } : {};
      });
      // As with Ceph's noout, what beforeDrain does raises an alert. That must not undo the attempt.
      const prometheus = await webServer((response) => {
        const result =
          seen.at(-1)?.step === 'beforeDrain'
            ? [{ metric: { alertname: 'NoOut', alertstate: 'firing' } }]
            : [];
        response.end(JSON.stringify({ status: 'success', data: { result } }));
      });
      s.defer(prometheus.close);
      const stepsOf = (name) => seen.filter(({ node }) => node === name).map(({ step }) => step);
      await s.startWorker({
        gates: { prometheus: { url: prometheus.url } },
        hooks: Object.fromEntries(HOOKS.map((name) => [name, hook.argv])),
      });
      const queue = await s.client();

      await s.add(w1, { reason: 'new $(kernel)' });
      for (const [i, name] of ['beforeDrain', 'beforeReboot'].entries()) {
        await s.untilEntry(w1, ({ drainAttempts, backoffUntil }) => drainAttempts === i + 1 && backoffUntil);
        await untilNamed(s, 'Hook', new RegExp(`hooks.${name} exited 1: no quorum`), 'queue', w1);
        assert.equal(await s.isCordoned(w1), false);
        assert.deepEqual(s.witness.reboots, []);
        failing.delete(name);
        await queue.retry([w1]);
      }
      await untilNamed(s, 'Hook', /hooks.afterBoot exited 1: no quorum/, 'queue', w1);
      assert.equal(await s.isCordoned(w1), true);

      await s.add(w2, w3, w4);
      await Promise.all([queue.cancel([w2]), s.deleteNode(w3), s.machine(w4).reboot({ seenDown: false })]);
      await s.untilEntry(w4, 'skipped');
      failing.clear();
      await s.untilEntry(w1, 'rebooted');
      await s.until(
        'the others have had their hooks',
        () => stepsOf(w2).length === 3 && stepsOf(w3)[0] && stepsOf(w4)[0],
      );

      assert.ok(stepsOf(w1).filter((step) => step === 'afterBoot cordoned').length > 1);
      assert.deepEqual(
        stepsOf(w1).filter((step, i, all) => step !== 'afterBoot cordoned' || step !== all[i - 1]),
        [
          ...['beforeDrain', 'afterBackOff'],
          ...['beforeDrain', 'beforeReboot cordoned', 'afterBackOff'],
          ...['beforeDrain', 'beforeReboot cordoned', 'afterBoot cordoned', 'afterDequeue rebooted'],
        ],
      );
      assert.deepEqual([w2, w3, w4].map(stepsOf), [
        Array(3).fill('afterDequeue cancelled'),
        ['afterDequeue gone'],
        ['afterDequeue skipped'],
      ]);
      const [{ args, env }] = hook.calls;
      assert.deepEqual(
        [args.at(-1), env.REBOOTQ_ADDRESS, env.REBOOTQ_REASON],
        [w1, s.machine(w1).address, 'new $(kernel)'],
      );

      await untilEvents(
        s,
        w1,
        /Normal +RebootQueued /,
        /Warning +RebootRequeued .* rebootq .*hooks.beforeDrain exited 1: no quorum/,
        /Normal +RebootDraining .*new \$\(kernel\)/,
        /Normal +Rebooting .*reboot.command/,
        /Normal +RebootCompleted /,
      );
      await untilEvents(s, w2, /Warning +RebootHookFailed .*hooks.afterDequeue exited 1/, /RebootCancelled/);
    },
  );

  scenario(
    'a node leaves the load balancers first, and returns after its DaemonSets and a soak',
    { nodes: 1, timeoutMs },
    async (s, { w1 }) => {
      const machine = s.machine(w1).set({ seenDown: false, restartPodsMs: 3_600_000 });
      const [first, [agent]] = await Promise.all([
        s.startWorker({ drain: { leaveLoadBalancers: '9m' } }),
        s.daemonSet('agent'),
        s.pod('web', { on: w1 }),
      ]);
      const labelOf = async () => (await s.node(w1)).metadata.labels[EXCLUDED];
      const endOf = ({ message }) => Date.parse(/until (\S+)/.exec(message)[1]);

      await s.add(w1);
      await untilNamed(s, 'LoadBalancer', /leaving the load balancers, until/, 'queue', w1);
      assert.equal(await labelOf(), 'rebootq');
      assert.equal((await s.getPod('web')).metadata.deletionTimestamp, undefined);

      // Each wait is long while it is looked at, and new settings then shorten it.
      await first.stop();
      const second = await s.startWorker({ drain: { leaveLoadBalancers: '2s' }, boot: { soak: '20m' } });
      await untilNamed(s, 'DaemonSet', /agent is not back: agent-\w+ has not restarted yet/, 'queue', w1);
      const { conditions } = (await s.getPod(agent.metadata.name)).status;
      assert.equal(conditions.find(({ type }) => type === 'Ready').status, 'True');

      await machine.recover();
      const soak = await untilNamed(s, 'Soak', /must stay Ready until .* \(boot.soak\)/, 'queue', w1);
      await machine.fallOver();
      await s.untilEntry(w1, /^Boot /);
      await machine.recover();
      const { blockers } = await s.untilEntry(w1, /^Soak /);
      assert.ok(endOf(blockers[0]) > endOf(soak), 'a lapse starts the soak again');
      assert.deepEqual([await labelOf(), await s.isCordoned(w1)], ['rebootq', true]);

      await second.stop();
      await s.startWorker({ boot: { soak: '1s' } });
      await s.untilEntry(w1, 'rebooted');
      assert.deepEqual([await labelOf(), await s.isCordoned(w1)], [undefined, false]);
    },
  );
});
