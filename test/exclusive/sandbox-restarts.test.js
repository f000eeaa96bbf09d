import assert from 'node:assert/strict';
import { isReady, scenario } from '../harness/index.js';

scenario('Temporal keeps its workflows through a restart, and loses them in a wipe', {}, async (s) => {
  const describe = () => s.run('temporal', 'workflow', 'describe', '--workflow-id', s.id);
  await s.run('temporal', 'workflow', 'start', '--type', 'idle', '--task-queue', s.id, '--workflow-id', s.id);
  await s.sandbox.restartTemporal(() => assert.rejects(describe(), /refused/));
  assert.match((await describe()).stdout, /idle/);
  await s.sandbox.wipeTemporal();
  await assert.rejects(describe(), /not found/);
});

scenario(
  'machines and controllers carry on after the API server restarts',
  { nodes: 1 },
  async (s, { w1 }) => {
    let rebooted;
    await s.sandbox.restartApiServer(async () => {
      await assert.rejects(s.node(w1));
      rebooted = s.machine(w1).reboot({ kernel: '7.0.0' });
    });
    await rebooted;
    assert.equal((await s.node(w1)).status.nodeInfo.kernelVersion, '7.0.0');
    assert.ok((await s.deployment('web', { on: w1, budget: { maxUnavailable: 1 } })).every(isReady));
  },
);
