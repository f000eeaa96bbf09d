import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';
import { DIES, reset, untilLogged, untilNewRun, untilRebootedOnce } from './interventions.js';

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';
const isTainted = async (s, node) =>
  (await s.node(node)).spec.taints?.some(({ key }) => key === OUT_OF_SERVICE) ?? false;

scenarios('parking', () => {
  scenario(
    'a disk swap: the node stays out through a new Node, a Reset and a roll-out',
    { nodes: 2 },
    async (s, { w1, w2 }) => {
      await Promise.all([s.startWorker(), s.deployment('web', { replicas: 1, on: w1 }), s.daemonSet('cni')]);
      const parked = await s.cli('park', w1, '--reason', 'disk swap', '--for', '1s', '--wait');
      assert.equal(parked.code, 0, parked.stderr);
      assert.deepEqual(
        (await s.podsOn(w1)).map(({ metadata }) => metadata.labels.app),
        ['cni'],
      );
      await untilLogged(s, /is still parked.*was due back by/);
      const park = (await s.temporalClient()).workflow.getHandle(s.workflowId(w1, 'park'));
      const isAtRest = async () => (await park.describe()).raw.pendingActivities.length === 0;
      await s.until('the entry runs no activity', isAtRest);
      await s.api.patch(`/api/v1/nodes/${w1}`, { spec: { unschedulable: null } });
      await s.untilEntry(w1, /cordoned again once/);
      await s.until('the entry is at rest again', isAtRest);

      await s.machine(w1).powerOff();
      await s.add(w1, w2);
      await untilRebootedOnce(s, w2);
      await s.deleteNode(w1);
      await reset(s, w1, 'first', 'park');
      await s.machine(w1).powerOn();
      await s.until('the new Node is cordoned', () => s.isCordoned(w1));
      await s.untilEntry(w1, /^Parked /, { action: 'reboot' });

      await s.machine(w1).powerOff();
      const queue = await s.client();
      await queue.unpark([w1], { reason: 'done' });
      await s.untilEntry(w1, /being unparked, and is not Ready/, { action: 'park' });
      s.setPods('cni', { crashLoop: true });
      await s.machine(w1).powerOn();
      await s.untilEntry(w1, /^DaemonSet .*cni/, { action: 'park' });
      assert.equal(await s.isCordoned(w1), true);
      s.setPods('cni', { crashLoop: false });
      await s.untilEntry(w1, 'unparked');
      assert.equal(await s.isCordoned(w1), false);
      await s.untilEntry(w1, 'gone', { action: 'reboot' });
      assert.deepEqual(s.witness.reboots, [w2]);
    },
  );

  scenario(
    'a dead machine is set aside in a halted queue, and the history says who did what',
    { nodes: { w1: DIES, w2: {} }, settings: { boot: { timeout: '2s' } } },
    async (s, { w1, w2 }) => {
      const worker = await s.startWorker();
      const queue = await s.client();
      await s.add(w1, w2, { requestedBy: 'ada' });
      await s.untilStatus('halted');
      await queue.park([w1], { reason: 'dead', requestedBy: 'bo' });
      await s.untilEntry(w1, 'parked');
      assert.equal((await s.untilEntry(w1, 'cancelled', { action: 'reboot' })).cancelledBy, 'bo');
      await worker.stop();
      await s.startWorker({ boot: { timeout: '5m' } });
      const resumed = await s.cli('resume', '--reason', 'only w1', { env: { REBOOTQ_USER: 'cy' } });
      assert.equal(resumed.code, 0, resumed.stderr);
      await untilRebootedOnce(s, w2);

      await s.machine(w1).revive();
      const workflow = (await s.temporalClient()).workflow.getHandle(s.workflowId(w1, 'park'));
      s.witness.requests.tell('unpark', w1);
      await workflow.signal('cancel');
      await s.untilEntry(w1, 'unparked');
      assert.equal(await s.isCordoned(w1), false);

      const before = await (await s.temporalClient()).workflow.getHandle(s.workflowId()).describe();
      await (await s.temporalClient()).workflow.getHandle(s.workflowId()).terminate();
      await untilNewRun(s, undefined, before.runId);
      const { json } = await s.cli('history', '-o', 'json');
      assert.deepEqual(
        json.map(({ action, by, nodes }) => [action, by, ...nodes]),
        [
          ['add', 'ada', w1, w2],
          ['halt', 'rebootq', w1],
          ['park', 'bo', w1],
          ['resume', 'cy'],
          ['unpark', '', w1],
        ],
      );
    },
  );

  scenario(
    'a node that is down is marked as out of service only on the word of a person',
    { nodes: 2 },
    async (s, { w1 }) => {
      await Promise.all([s.startWorker(), s.statefulSet('db', { replicas: 1, on: w1 })]);
      await s.machine(w1).powerOff();
      const queue = await s.client();
      await queue.park([w1]);
      const { status, blockers } = await s.untilEntry(w1, /db-0 was not seen to stop/);
      assert.deepEqual([status, await isTainted(s, w1)], ['parked', false]);
      assert.match(blockers[0].remedy, /do not delete the Node/);

      await queue.park([w1], { poweredOff: true });
      await s.until('the taint is on', () => isTainted(s, w1));
      await queue.unpark([w1]);
      await s.untilEntry(w1, /being unparked/);
      assert.equal(await isTainted(s, w1), true);
      await s.machine(w1).powerOn();
      await s.untilEntry(w1, 'unparked');
      assert.deepEqual([await isTainted(s, w1), await s.isCordoned(w1)], [false, false]);
    },
  );
});
