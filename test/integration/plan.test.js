import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

const rows = ({ nodes }) =>
  nodes.map(({ node, wave, startsAfterSeconds }) => [node, wave, startsAfterSeconds]);

scenarios('plan', () => {
  scenario(
    'gives order, waves and what cannot drain, and changes nothing',
    { nodes: ['cp1', 'w1', 'w2', 'w3', 'w4'], settings: { limits: { maxConcurrent: 2 } } },
    async (s, { cp1, w1, w2, w3, w4 }) => {
      await Promise.all([
        s.startWorker(),
        s.deployment('web', { on: [w1, w2], budget: { maxUnavailable: 1 } }),
        s.patchNode(w4, { metadata: { annotations: { 'rebootq/hold': 'true' } } }),
      ]);
      const { json: plan } = await s.cli('plan', '--all', '-o', 'json');
      assert.deepEqual(rows(plan), [
        [w1, 1, 0],
        [w3, 1, 0],
        [w2, 2, 360],
        [cp1, 3, 720],
        [w4, null, null],
      ]);
      assert.equal(plan.estimatedSeconds, 1080);
      assert.match(plan.nodes.at(-1).blockers[0].remedy, /kubectl annotate node \S+w4 rebootq\/hold-/);

      const { stdout } = await s.cli('plan', '--all');
      assert.match(stdout, /4 nodes in 3 waves/);
      assert.match(stdout, /defaults, until a node has been rebooted/);
      assert.match(stdout, new RegExp(`Cannot drain:\n  - ${w4} waits: .* rebootq/hold`));

      assert.deepEqual(await (await s.client()).list({ all: true }), []);
      assert.equal(await s.audit.count({ write: true }), 0);
    },
  );

  scenario(
    'warns as add does, and learns its durations from a reboot',
    { nodes: 3 },
    async (s, { w1, w2, w3 }) => {
      const spec = { volumes: [{ name: 'scratch', emptyDir: {} }] };
      const [client] = await Promise.all([
        s.client(),
        s.startWorker(),
        s.pod('bare', { on: w1 }),
        s.deployment('huddled', { on: [w1, w1] }),
        s.deployment('cache', { on: [w1, w2], spec }),
        s.daemonSet('logs', { spec }),
      ]);
      const [{ warnings }] = (await client.plan([w1])).nodes;
      assert.deepEqual(
        warnings.map(({ kind, object }) => `${kind} ${object.split(/[/-]/)[1]}`),
        ['NoController bare', 'AllReplicas huddled', 'EmptyDir cache'],
      );
      const { stderr } = await s.cli('add', w1);
      for (const { message } of warnings) assert.ok(stderr.replace(/\s+/g, ' ').includes(message), stderr);

      await s.untilEntry(w1, 'rebooted');
      await client.pause();
      await s.add(w2);
      await s.add(w3, { priority: 1 });
      const { learnedFrom, durations, estimatedSeconds, nodes, blockers } = await client.plan();
      assert.equal(learnedFrom, 1);
      assert.ok(durations.rebooting >= 0.3 && durations.rebooting < 300);
      assert.ok(Math.abs(estimatedSeconds - 2 * (durations.draining + durations.rebooting)) < 0.3);
      assert.deepEqual(
        nodes.map(({ node }) => node),
        [w3, w2],
      );
      assert.equal(blockers[0].kind, 'Paused');
    },
  );
});
