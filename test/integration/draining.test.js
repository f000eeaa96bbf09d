import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

const STUCK = { behaviour: { stopMs: Infinity } };

const evictions = (s, filter) => s.audit.read({ resource: 'pods/eviction', ...filter });
const names = (pods) => pods.map(({ metadata }) => metadata.name).sort();
const untilGone = (s, name) => s.until(`${name} has gone`, async () => !(await s.getPod(name)));

scenarios('draining', () => {
  scenario(
    'the pods that must leave are evicted all at once, by UID and with drain.gracePeriod, and the others stay',
    {
      nodes: ['w1', 'spare'],
      settings: { drain: { ignorePods: 'app=ignored', protectedJobPods: 'precious', gracePeriod: '7s' } },
    },
    async (s, { w1 }) => {
      const onDelete = { updateStrategy: { type: 'OnDelete' } };
      const [staying, leaving] = await Promise.all([
        Promise.all([
          s.daemonSet('agent', { pin: w1, controller: onDelete }),
          s.mirrorPod('static', { on: w1 }),
          s.pod('succeeded', { on: w1, behaviour: { exit: 0 }, spec: { restartPolicy: 'Never' } }),
          s.pod('failed', { on: w1, behaviour: { exit: 1 }, spec: { restartPolicy: 'Never' } }),
          s.pod('ignored', { on: w1, budget: { minAvailable: 1 } }),
          s.job('pending', { on: w1, labels: { precious: 'yes' }, behaviour: { startMs: Infinity } }),
        ]).then((pods) => pods.flat()),
        Promise.all([
          s.pod('bare', { on: w1, ...STUCK }),
          s.deployment('web', { on: w1, ...STUCK }),
          s.job('cheap', { on: w1, ...STUCK }),
        ]).then((pods) => pods.flat()),
        s.startWorker(),
      ]);
      await s.add(w1);
      await s.untilEntry(
        w1,
        ({ blockers }) => blockers.filter(({ message }) => /terminating/.test(message))[2],
      );
      await s.until('three evictions are in the audit log', async () => (await evictions(s)).length === 3);
      assert.equal(s.witness.commands.length, 0);

      for (const app of ['bare', 'web', 'cheap']) s.setPods(app, { stopMs: 0 });
      await s.untilEntry(w1, 'rebooted');
      assert.deepEqual(names(s.witness.commands[0].pods), names(staying));
      const sent = await evictions(s);
      assert.deepEqual(sent.map(({ name }) => name).sort(), names(leaving));
      for (const { name, body } of sent) {
        const { uid } = leaving.find(({ metadata }) => metadata.name === name).metadata;
        assert.equal(body.apiVersion, 'policy/v1');
        assert.deepEqual(body.deleteOptions, { preconditions: { uid }, gracePeriodSeconds: 7 });
      }
      assert.equal(await s.audit.count({ verb: 'delete' }), 0);
    },
  );

  scenario(
    'case 5: a StatefulSet pod that comes back elsewhere is left alone; OnDelete DaemonSets are restarted last',
    { nodes: ['w1', 'spare'], settings: { drain: { restartOnDeleteDaemonSets: true } } },
    async (s, { w1, spare }) => {
      const [[db], [manual]] = await Promise.all([
        s.statefulSet('db', { on: w1, ...STUCK }),
        s.daemonSet('manual', { pin: w1, controller: { updateStrategy: { type: 'OnDelete' } } }),
        s.daemonSet('rolling', { pin: w1 }),
        s.startWorker(),
      ]);
      await s.add(w1);
      await s.untilEntry(w1, /db-0 is terminating/);
      assert.equal(await s.audit.count({ verb: 'delete' }), 0);

      s.setPods('db', { stopMs: 0 });
      await s.untilEntry(w1, 'rebooted');
      const moved = await s.until('db-0 is back', async () => (await s.podsOn(spare))[0]);
      assert.notEqual(moved.metadata.uid, db.metadata.uid);
      assert.equal(moved.metadata.deletionTimestamp, undefined);
      const sent = await evictions(s);
      assert.deepEqual(
        sent.map(({ body }) => body.deleteOptions),
        [{ preconditions: { uid: db.metadata.uid } }],
      );
      const deleted = await s.audit.read({ verb: 'delete' });
      assert.deepEqual(
        deleted.map(({ name }) => name),
        [manual.metadata.name],
      );
      assert.ok(deleted[0].at <= s.witness.commands[0].at);
    },
  );

  scenario(
    'case 6: an owner whose pods tolerate the cordon gets a bounded number of evictions, and is named',
    {
      nodes: 2,
      settings: { limits: { maxConcurrent: 2 }, drain: { backoff: { initial: '1h', max: '1h' } } },
    },
    async (s, { w1, w2 }) => {
      // A StatefulSet's pod returns only once the node is empty. The hook holds the command until it has.
      const hook = s.command(() =>
        s.until('db-0 is back', async () => (await s.podsOn(w2))[0]).then(() => {}),
      );
      const spec = { tolerations: [{ operator: 'Exists' }] };
      await Promise.all([
        s.startWorker({ hooks: { beforeReboot: hook.argv } }),
        s.deployment('sticky', { pin: w1, spec, ...STUCK }),
        s.statefulSet('db', { pin: w2, spec }),
      ]);
      await s.add(w1, w2);
      for (const [node, owner] of [
        [w1, `Deployment ${s.namespace}/sticky`],
        [w2, `StatefulSet ${s.namespace}/db`],
      ]) {
        await s.untilEntry(node, ({ backoffUntil }) => backoffUntil);
        await s.untilEntry(node, new RegExp(`${owner} keep coming back.*ignorePods`));
        assert.equal(await s.isCordoned(node), false);
      }
      const sent = await evictions(s, { code: 201 });
      assert.equal(sent.filter(({ name }) => name.startsWith('sticky')).length, 4);
      assert.equal(sent.filter(({ name }) => name === 'db-0').length, 4);
      assert.equal(s.witness.commands.length, 0);
    },
  );

  scenario(
    'case 7: on an unreachable node, terminating pods and volumes are given up on after skipTerminatingAfter',
    {
      nodes: 2,
      settings: { limits: { maxConcurrent: 2, maxUnreachable: 1 }, drain: { skipTerminatingAfter: '3s' } },
    },
    async (s, { w1, w2 }) => {
      const [volume] = await Promise.all([
        s.volume('data'),
        s.pod('stranded', { on: w1 }),
        s.pod('slow', { on: w2, ...STUCK }),
        s.startWorker(),
      ]);
      await s.machine(w1).setVolumesInUse([volume]);
      await s.machine(w1).fallOver();
      await s.add(w2);
      await s.untilEntry(w2, /slow is terminating/);
      await s.add(w1);
      await s.untilEntry(w1, 'rebooted');

      const [{ at, pods }] = s.witness.commands;
      assert.deepEqual(names(pods), ['stranded']);
      const { deletionTimestamp, deletionGracePeriodSeconds } = pods[0].metadata;
      assert.ok(at >= Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000 + 3000);
      assert.equal(await s.audit.count({ verb: 'delete' }), 0);
      assert.equal((await s.entry(w2)).status, 'draining', 'a Ready node waits, however long it takes');
    },
  );

  scenario(
    "case 12: a drain waits for the volume of a pod that left, not for a DaemonSet's, nor for any it cannot tell apart",
    { nodes: 2, settings: { limits: { maxConcurrent: 2 } } },
    async (s, { w1, w2 }) => {
      const [data1, data2, kept] = await Promise.all([
        s.volume('data1'),
        s.volume('data2'),
        s.volume('kept'),
        s.volume('legacy', { source: { nfs: { server: '127.0.0.1', path: '/export' } } }),
      ]);
      const unknown = 'kubernetes.io/iscsi/unknown';
      await Promise.all([
        s.startWorker(),
        s.pod('db1', { on: w1, claims: ['data1'] }),
        s.pod('db2', { on: w2, claims: ['data2'] }),
        s.daemonSet('mapped', { pin: w1, claims: ['kept'] }),
        s.daemonSet('unmapped', { pin: w2, claims: ['legacy'] }),
        s.machine(w1).setVolumesInUse([data1, kept]),
        s.machine(w2).setVolumesInUse([data2, unknown]),
      ]);
      await s.add(w1, w2);
      await Promise.all([untilGone(s, 'db1'), untilGone(s, 'db2')]);
      for (const [node, volume] of [
        [w1, data1],
        [w2, data2],
      ]) {
        const { blockers } = await s.untilEntry(node, /^Volume/);
        assert.deepEqual(
          blockers.map(({ object }) => object),
          [volume],
        );
      }
      assert.equal(s.witness.commands.length, 0);

      await Promise.all([s.machine(w1).setVolumesInUse([kept]), s.machine(w2).setVolumesInUse([unknown])]);
      await s.untilEntry(w1, 'rebooted');
      const { steps } = await s.untilEntry(w2, 'rebooted');
      assert.match(steps.map(({ note }) => note).join('\n'), /did not wait for \S+unknown.*claim \S+legacy/);
    },
  );

  scenario(
    'drain.partial evicts the other pods while a budget is closed, for longer than drain.probeTimeout',
    { nodes: 1, settings: { drain: { partial: true, probeTimeout: '10ms' } } },
    async (s, { w1 }) => {
      await Promise.all([
        s.startWorker(),
        s.pod('manager', { on: w1, budget: { minAvailable: 1 } }),
        s.pod('consumer', { on: w1 }),
      ]);
      await s.add(w1);
      await untilGone(s, 'consumer');
      await s.untilEntry(w1, (entry) => entry.status === 'draining' && entry.blockers.length === 1);
      await s.untilEntry(w1, /^DisruptionBudget \S+\/manager /);

      await s.api.delete(s.path('poddisruptionbudgets', 'manager'));
      assert.equal((await s.untilEntry(w1, 'rebooted')).drainAttempts, 0);
    },
  );
});
