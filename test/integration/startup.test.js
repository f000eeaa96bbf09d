import assert from 'node:assert/strict';
import { freePort, scenario, scenarios } from '../harness/index.js';

function assertExplains({ code, stderr }, expectedCode, cause) {
  assert.equal(code, expectedCode, stderr);
  assert.match(stderr, cause);
  assert.doesNotMatch(stderr, /^\s+at /m, 'there is no stack trace');
}

scenarios('when something is missing', () => {
  scenario('a worker that cannot start says why, and exits', { nodes: 1 }, async (s) => {
    const exitOf = async (settings, env) => (await s.startWorker(settings, { env, ready: false })).exited;
    const closed = `127.0.0.1:${await freePort()}`;

    assertExplains(await exitOf({ limits: { maxConcurent: 2 } }), 2, /maxConcurent.*maxConcurrent/s);
    assertExplains(await exitOf({}, { TEMPORAL_ADDRESS: closed }), 1, new RegExp(`Temporal.*${closed}`));
    const KUBECONFIG = s.kubeconfig({ credentials: { ...s.user.credentials, url: `https://${closed}` } });
    assertExplains(await exitOf({}, { KUBECONFIG }), 1, new RegExp(`Cannot read the cluster.*${closed}`));
  });

  scenario(
    'while the cluster is lost, add says so and queues nothing; once it is back, add works',
    { nodes: 1 },
    async (s, { w1 }) => {
      const proxy = await s.apiProxy();
      await s.startWorker();
      proxy.refuse();
      const refused = await s.cli('add', w1, { env: { REBOOTQ_REQUEST_TIMEOUT: '60s' } });
      assertExplains(refused, 1, new RegExp(new URL(proxy.url).host));
      await s.untilStatus(({ blockers }) => blockers.some(({ kind }) => kind === 'Cluster'));

      await proxy.heal();
      await s.untilStatus(({ blockers }) => blockers.length === 0);
      assert.deepEqual(await (await s.client()).list({ all: true }), []);
      await s.add(w1);
      await s.untilEntry(w1, 'rebooted');
    },
  );
});
