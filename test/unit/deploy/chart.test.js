import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseAllDocuments } from 'yaml';
import { settingsSchema } from '../../../dist/settings/schema.js';
import { permissionsFor } from '../../../dist/worker/doctor/permissions.js';
import { tool } from './tool.js';

const least = {
  image: { repository: 'example.com/rebootq' },
  temporal: { address: 'temporal.example.com:7233' },
  settings: { reboot: { command: ['ssh', '{address}', 'echo "{{ .x }}": #', 'no'] } },
};

async function render(values) {
  const input = JSON.stringify({ ...least, ...values });
  const text = await tool('helm', ['template', 'rebootq', 'deploy/helm/rebootq', '-n', 'ops', '-f', '-'], {
    input,
  });
  return parseAllDocuments(text).map((document) => document.toJS() ?? {});
}

const distinct = (lines) => [...new Set(lines)].sort();
const line = ({ namespace = '*', verb, group, resource }) => `${namespace} ${verb} ${resource}.${group}`;
const grantsOf = ({ metadata: { namespace }, rules = [] }) =>
  rules.flatMap(({ apiGroups: [group], resources, verbs }) =>
    resources.flatMap((resource) => verbs.map((verb) => line({ namespace, verb, group, resource }))),
  );

const zombiePods = (backend) => ({
  zombiePods: { selector: 'a', namespace: 'master', nodeLabel: 'n', ownerPodKey: 'o', backend },
});

for (const more of [
  {},
  { reboot: { pod: {} }, boot: { daemonSets: false }, drain: { protectedNamespaces: { matchLabels: {} } } },
  { reboot: { pod: { namespace: '123' } }, drain: { protectedNamespaces: false } },
  { drain: { protectedNamespaces: 'tier=prod' } },
  { drain: { protectedNamespaces: { matchExpressions: [{ key: 'a', operator: 'Exists' }] } } },
  { boot: { daemonSets: false }, drain: { restartOnDeleteDaemonSets: true } },
  { janitors: { sidecars: {}, orphanPods: { selector: 'a', namespaces: ['db', 'default'] } } },
  { janitors: { sidecars: { namespaces: ['jobs'] }, orphanPods: { selector: 'a', namespaces: [] } } },
  { janitors: { agentHealth: { agents: [{ name: 'a', selector: 'a', dependents: 'b' }] } } },
  { janitors: zombiePods({ namespace: 'backend' }) },
  { janitors: zombiePods({ namespace: 'backend', kubeconfig: '/etc/other' }) },
]) {
  test(`the chart grants exactly what doctor asks for with ${JSON.stringify(more)}`, async () => {
    const settings = { ...least.settings, ...more };
    const objects = await render({ settings });
    const needed = permissionsFor(settingsSchema.parse(settings)).filter(({ backend }) => !backend);
    assert.deepEqual(distinct(objects.flatMap(grantsOf)), distinct(needed.map(line)));
    const { data } = objects.find(({ kind }) => kind === 'ConfigMap');
    assert.deepEqual(JSON.parse(data['settings.json']), settings);
  });
}

test('each Secret is mounted where its variable or ssh looks for it', async () => {
  const tls = { caSecret: 'ca', clientSecret: 'client' };
  const objects = await render({
    temporal: { ...least.temporal, apiKeySecret: 'key', tls },
    ssh: { secret: 'ssh' },
    metrics: { podMonitor: { enabled: true, labels: { release: 'prometheus' } } },
  });
  const { containers, volumes } = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  const [{ env, volumeMounts }] = containers;
  const variable = (wanted) => env.find(({ name }) => name === wanted);
  const volumeAt = (path) => {
    const mount = volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
    return volumes.find(({ name }) => name === mount.name);
  };
  const paths = ['SERVER_CA_CERT', 'CLIENT_CERT', 'CLIENT_KEY'].map(
    (n) => variable(`TEMPORAL_TLS_${n}_PATH`).value,
  );
  assert.deepEqual(
    [...paths, '/home/node/.ssh/id_ed25519'].map((path) => volumeAt(path).secret.secretName),
    ['ca', 'client', 'client', 'ssh'],
  );
  assert.deepEqual(variable('TEMPORAL_API_KEY').valueFrom.secretKeyRef, { name: 'key', key: 'api-key' });
  assert.ok(volumeAt('/tmp/output').emptyDir);
  assert.equal(objects.find(({ kind }) => kind === 'PodMonitor').metadata.labels.release, 'prometheus');
});

for (const [values, message] of [
  [{ image: {} }, /Set image.repository/],
  [{ temporal: {} }, /Set temporal.address/],
  [{ settings: {} }, /Set one of settings.reboot.command/],
  [{ settings: { reboot: { command: ['x'], pod: {} } } }, /Set one of settings.reboot.command/],
  [{ replicaCount: 3 }, /replicaCount/],
]) {
  test(`the chart refuses ${JSON.stringify(values)}`, () =>
    assert.rejects(render(values), ({ stderr }) => message.test(stderr)));
}
