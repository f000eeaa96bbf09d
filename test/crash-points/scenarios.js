// What is asked of the queue, and how it must end. No crash point is named here: they come from a recording.
import assert from 'node:assert/strict';
import { isReady } from '../../dist/sandbox/kube/objects.js';

/** `boot.timeout` must outlast the start of a new worker on a busy machine. */
const SETTINGS = { boot: { timeout: '40s', interval: '1s' } };

const startApps = (s) =>
  Promise.all([
    s.daemonSet('agent'),
    s.deployment('web', { on: ['w1', 'w2'], budget: { maxUnavailable: 1 } }),
  ]);

/** Each has a fleet's `options`, `prepare(s)` before the worker starts, and `play(s, operator, names)`, which throws at a wrong end. */
export const SCENARIOS = {
  reboot: {
    // A new worker finds w1 still up, with its old boot ID, and w2 back already. The second entry shows a slot that is
    // freed too soon, or never.
    options: { nodes: { w1: { machine: { lingerMs: 10_000 } }, w2: {} }, settings: SETTINGS },
    prepare: (s) =>
      Promise.all([s.daemonSet('agent'), s.pod('batch', { on: 'w1', spec: { restartPolicy: 'Never' } })]),
    async play(s, operator, { w1, w2 }) {
      await s.add(w1, w2);
      await operator.seeRebooted(w1);
      await operator.seeRebooted(w2);
    },
  },

  update: {
    options: { nodes: 2, settings: (s) => ({ ...SETTINGS, hooks: { update: s.updateCommand } }) },
    prepare: startApps,
    async play(s, operator, { w1 }) {
      await s.add(w1);
      await operator.seeRebooted(w1);
      assert.ok(s.machine(w1).updates.length > 0, 'the node was rebooted without its update');
    },
  },

  surge: {
    options: { nodes: 2, settings: { ...SETTINGS, drain: { surge: true } } },
    // With no budget, nothing but the queue keeps the app up.
    prepare: (s) => s.deployment('solo', { on: 'w1' }).then(() => s.setNewPods('solo', { startMs: 1000 })),
    async play(s, operator, { w1, w2 }) {
      await s.add(w1);
      await operator.seeRebooted(w1);
      const pods = s.podsOf('solo').map((pod) => [pod.spec.nodeName, isReady(pod)]);
      assert.deepEqual(pods, [[w2, true]], `the app was left with the pods ${JSON.stringify(pods)}`);
    },
  },

  park: {
    options: { nodes: 2, settings: SETTINGS },
    prepare: startApps,
    async play(s, operator, { w1 }) {
      const queue = await s.client();
      await queue.park([w1]);
      await operator.seeParked(w1);
      assert.ok(!s.podsOf('web').some(({ spec }) => spec.nodeName === w1), 'the parked node was not drained');
      await queue.unpark([w1]);
      await operator.seeUnparked(w1);
      assert.equal(s.machine(w1).boots, 0, 'the parked node was rebooted');
    },
  },

  'powered-off': {
    options: { nodes: 2, settings: SETTINGS },
    prepare: (s) => s.machine('w1').powerOff(),
    async play(s, operator, { w1 }) {
      const queue = await s.client();
      await queue.park([w1], { poweredOff: true });
      await operator.seeParked(w1);
      await operator.until('the node is out of service', () => s.witness.jobs.outOfService.length > 0);
      await s.machine(w1).powerOn();
      await queue.unpark([w1]);
      await operator.seeUnparked(w1);
    },
  },

  repair: {
    // The node is Ready throughout, so the second step must wait for its drain. Only that step makes it healthy.
    options: {
      nodes: 2,
      settings: (s) => {
        const healthy = s.once('healthy', () =>
          s.command(() => ({ stdout: `${s.machine('w1').boots > 0}` })),
        );
        const steps = [
          { does: 'restartKubelet', drain: false, wait: '1s' },
          { does: 'powerCycle', wait: '20s' },
        ];
        const hung = { ...s.procedure(...steps), healthy: healthy.argv };
        return { ...SETTINGS, repair: { procedures: { hung } } };
      },
    },
    prepare: startApps,
    async play(s, operator, { w1 }) {
      await (await s.client()).repair([w1], { procedure: 'hung' });
      await operator.seeRepaired(w1, [1, 2]);
    },
  },
};
