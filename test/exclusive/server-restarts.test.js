import assert from 'node:assert/strict';
import { scenario } from '../harness/index.js';
import {
  DIES,
  stall,
  untilDown,
  untilNoSlot,
  untilRebootedOnce,
  untilStalled,
} from '../integration/interventions.js';

const MID_ROLL_OUT = {
  nodes: { down: DIES, draining: {}, waiting: {} },
  settings: { limits: { maxConcurrent: 2, maxUnreachable: 5 } },
};

async function begin(s, { down, draining, waiting }) {
  const [worker, unstall] = await Promise.all([s.startWorker(), stall(s, draining)]);
  await s.add(down, draining, waiting, { reason: 'new kernel' });
  await untilDown(s, down);
  await untilStalled(s, draining);
  await untilNoSlot(s, waiting);
  return { worker, unstall };
}

scenario(
  'case 17: a roll-out goes on after Temporal and the API server have each been away, with the same worker',
  MID_ROLL_OUT,
  async (s, names) => {
    const { down, draining, waiting } = names;
    const { worker, unstall } = await begin(s, names);
    await s.sandbox.restartTemporal(async () => {
      unstall();
      await s.until('the node is empty', async () => (await s.podsOn(draining)).length === 0);
      assert.deepEqual(s.witness.reboots, [down]);
    });
    await untilRebootedOnce(s, draining, waiting);

    let revived;
    await s.sandbox.restartApiServer(async () => {
      revived = s.machine(down).revive();
      await s.untilEntry(down, /^Cluster /);
    });
    await revived;
    await untilRebootedOnce(s, down);
    assert.ok(worker.running);
  },
);

scenario(
  "after the loss of Temporal's database the node that is down keeps its slot, and `rebootq recover` requeues the rest",
  MID_ROLL_OUT,
  async (s, names) => {
    const { down, draining, waiting } = names;
    const { worker } = await begin(s, names);
    await s.until('the waiting node is tainted', async () => (await s.node(waiting)).spec.taints?.length);
    await worker.kill();
    await s.sandbox.wipeTemporal();

    await s.startWorker();
    assert.match((await s.untilStatus('halted')).reason, /rebootq recover/);
    assert.equal((await untilDown(s, down)).reason, 'new kernel');
    await s.until('the draining node is restored', async () => !(await s.isCordoned(draining)));

    const { json } = await s.cli('recover', '-o', 'json');
    assert.deepEqual(
      { adopted: json.adopted, queued: json.queued, state: json.state },
      { adopted: [down], queued: [draining, waiting], state: 'running' },
    );
    await untilStalled(s, draining);
    await untilNoSlot(s, waiting);

    // A worker that lives through the loss comes to the same, and Temporal's old tasks do no harm.
    await s.until('the waiting node is tainted', async () => (await s.node(waiting)).spec.taints?.length);
    await s.sandbox.wipeTemporal();
    await s.untilStatus(({ state, lost }) => state === 'halted' && lost.length === 2);
    s.setPods(`stall-${draining}`, { stopMs: 0 });
    await (await s.client()).recover();
    await s.machine(down).revive();
    await untilRebootedOnce(s, down, draining, waiting);
  },
);
