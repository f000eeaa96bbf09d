import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isReady, scenario } from '../harness/index.js';
import { NEVER, pass } from '../harness/janitor-passes.js';

const CHART = fileURLToPath(new URL('../../deploy/helm/rebootq', import.meta.url));

scenario(
  "the installed chart's token is enough for a roll-out over its own workers, and for every janitor",
  { nodes: ['w1', 'w2'], timeoutMs: 300_000 },
  async (s, { w1, w2 }) => {
    const [home, privileged, backend] = await Promise.all([
      s.addNamespace('home', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
      s.addNamespace('reboots'),
      s.addNamespace('backend'),
    ]);
    const namespaces = [s.namespace];
    const given = {
      reboot: { pod: { namespace: privileged } },
      janitors: {
        interval: NEVER,
        sidecars: { namespaces, containers: ['proxy'] },
        orphanPods: { namespaces, selector: 'app=orphan', minAge: '0s' },
        agentHealth: {
          agents: [{ name: 'qos', selector: `agent=${s.id}`, dependents: `needs=${s.id}` }],
          unhealthyFor: '1s',
          nodesPerSecond: 100,
        },
        zombiePods: {
          selector: 'tenant',
          namespace: s.namespace,
          backend: { namespace: backend },
          nodeLabel: 'node',
          ownerPodKey: 'owner',
          minAge: '0s',
        },
      },
    };
    const values = s.file('values.json', {
      image: { repository: 'example.com/rebootq' },
      temporal: { address: s.sandbox.description.temporalAddress },
      queue: s.queue,
      nodeSelector: s.fleet.nodeLabels,
      settings: JSON.parse(readFileSync(s.settingsFile(given), 'utf8')),
    });
    const env = { KUBECONFIG: s.sandbox.environment().KUBECONFIG, HELM_CACHE_HOME: s.directory };
    await s.run('helm', 'install', 'rebootq', CHART, '-n', home, '-f', values, { env });
    s.defer(() => s.run('helm', 'uninstall', 'rebootq', '-n', home, { env }));

    const pods = await s.until('two workers are ready', async () => {
      const ready = (await s.api.list(s.path('pods', '', home))).filter(isReady);
      return ready.length === 2 && ready;
    });
    assert.deepEqual(pods.map(({ spec }) => spec.nodeName).sort(), [w1, w2]);

    // No container runs here, so one worker stands in for both, with their settings, token and variables.
    const { data } = await s.api.get(s.path('configmaps', 'rebootq', home));
    const settings = JSON.parse(data['settings.json']);
    const user = await s.sandbox.cluster.serviceAccount(home, pods[0].spec.serviceAccountName);
    const variables = Object.fromEntries(
      pods[0].spec.containers[0].env.map(({ name, value }) => [name, value]),
    );
    const [doctor] = await Promise.all([
      s.cli('doctor', '-c', s.settingsFile(settings), { env: { KUBECONFIG: s.kubeconfig(user) } }),
      s.startWorker(settings, { user, env: variables }),
      s.daemonSet('agent', { labels: { agent: s.id } }),
    ]);
    assert.equal(doctor.code, 0, doctor.stdout);
    await s.add(w1, w2);
    await s.untilEntry(w1, 'rebooted');
    await s.untilEntry(w2, 'rebooted');
    assert.ok((await user.audit.count({ resource: 'pods/eviction', namespace: home, code: 201 })) >= 2);

    const container = (name) => ({ name, image: 'example.com/task' });
    const labels = { tenant: 'alice', node: 'no-such-node', owner: 'no-such-pod' };
    const inBackend = (resource, spec) =>
      s.api.post(s.path(resource, '', backend), { metadata: { name: 'left', labels }, spec });
    s.setPods('agent', { ready: false });
    await Promise.all([
      s.job('batch', {
        on: w1,
        spec: { containers: ['main', 'proxy'].map(container) },
        behaviour: { exit: { main: 0 } },
      }),
      s.deployment('orphan', { replicas: 1, claims: ['missing'], wait: false }),
      s.pod('dependent', { on: w2, labels: { needs: s.id } }),
      inBackend('pods', {
        containers: [container('main')],
        schedulingGates: [{ name: 'example.com/never' }],
      }),
      inBackend('configmaps'),
      inBackend('secrets'),
      inBackend('leases', { renewTime: '2020-01-01T00:00:00.000000Z', leaseDurationSeconds: 1 }),
    ]);
    for (const [janitor, ...wanted] of [
      ['sidecars', /^patched Pod\/.*batch/],
      ['orphanPods', /^deleted Pod\/.*orphan/],
      ['agentHealth', /^deleted Pod\/.*dependent/, /^patched Node/],
      ['zombiePods', /^deleted Pod/, /^deleted ConfigMap/, /^deleted Secret/, /^deleted Lease/],
    ]) {
      const done = [];
      await s.until(`${janitor} has acted`, async () => {
        done.push(...(await pass(s, janitor)).map(({ action, object }) => `${action} ${object}`));
        for (const pattern of wanted)
          assert.ok(
            done.some((line) => pattern.test(line)),
            done.join(),
          );
        return true;
      });
    }
    s.setPods('agent', { ready: true });
    await s.until('the labels are off again', async () => {
      await pass(s, 'agentHealth');
      return (await s.witness.marks()).size === 0;
    });
    await s.workers[0].stop();
    assert.ok(await user.audit.count({ resource: 'events', namespace: backend, code: 201 }));
    assert.deepEqual(await user.audit.read({ code: 403 }), []);
  },
);
