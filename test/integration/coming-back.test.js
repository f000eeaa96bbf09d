import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

const ownControlPlane = (s) => ({
  controlPlaneSelector: `${s.fleet.nodeSelector},node-role.kubernetes.io/control-plane`,
});

scenarios('nodes that are hard to start or to bring back', () => {
  scenario(
    'a control-plane node is back only when its etcd is, and one that registers anew is cordoned again',
    {
      nodes: { cp1: {}, cp2: {}, w1: { machine: { reregister: true, kernel: 'wrong' } } },
      settings: ownControlPlane,
    },
    async (s, { cp1, cp2, w1 }) => {
      const [, etcd] = await Promise.all([s.startWorker(), s.mirrorPod('etcd', { on: cp1 })]);
      s.machine(cp1).set({ hang: 'before' });
      await s.add(cp1, cp2);
      await s.until('the command runs', () => s.machine(cp1).commands.length > 0);
      s.setPods(etcd.metadata.name, { crashLoop: true });
      s.machine(cp1).release();
      await s.untilEntry(cp1, /static pod \S+ is not back/);
      assert.equal(s.witness.wasOut(cp2), false);
      s.setPods(etcd.metadata.name, { crashLoop: false });
      await s.untilEntry(cp2, 'rebooted');

      const { uid } = (await s.node(w1)).metadata;
      await s.add(w1, { expectKernel: 'right' });
      await s.untilEntry(w1, /^Kernel/);
      const { metadata, spec } = await s.node(w1);
      assert.deepEqual([metadata.uid === uid, spec.unschedulable], [false, true]);
      s.allow({ reboots: { w1: 2 } });
      s.machine(w1).set({ reregister: false, kernel: 'right' });
      await s.untilStatus('halted');
      await (await s.client()).retry([w1]);
      await s.untilEntry(w1, 'rebooted');
    },
  );

  scenario(
    'a refused cordon backs its node off and lets the next go, and a refused fence halts the queue',
    {
      nodes: ['w1', 'w2', 'w3'],
      settings: { drain: { backoff: { initial: '1h', max: '1h' } } },
      allow: { reboots: 0 },
    },
    async (s, { w1, w2, w3 }) => {
      const proxy = await s.apiProxy();
      proxy.reply(new RegExp(`^PATCH \\S+/${w1} .*"unschedulable":true`), 403, { message: 'policy says no' });
      proxy.reply(new RegExp(`^PATCH \\S+/${w2} .*"rebootq/fence":"`), 400, { message: 'webhook says no' });
      await s.startWorker();
      await s.add(w1, w2, w3);
      assert.match((await s.untilStatus('halted')).reason, /fence could not be written.*webhook says no/);
      await s.untilEntry(w1, /could not be cordoned.*policy says no/);
      assert.equal(await s.isCordoned(w2), false);
      assert.equal(s.witness.wasOut(w3), false);
    },
  );
});
