import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadSettings } from '../../../dist/settings/load.js';
import { fileOf } from '../../unit/settings/scratch.js';
import { FEATURES, least, render, withSettings } from './chart.js';

// This is the chart as it was first released, with the example from that release's manual. Neither may change.
const RELEASED = 'test/fixtures/first-release/chart.tar.gz';
const example = readFileSync(new URL('../../fixtures/first-release/values.yaml', import.meta.url), 'utf8');

const everyValue = {
  image: { repository: 'example.com/rebootq', tag: '1', pullPolicy: 'Always', pullSecrets: ['pull'] },
  queue: 'east',
  logLevel: 'debug',
  replicas: 1,
  temporal: {
    ...least.temporal,
    namespace: 'ops',
    apiKeySecret: 'key',
    tls: { enabled: true, caSecret: 'ca', clientSecret: 'client', serverName: 'temporal' },
  },
  ssh: { secret: 'ssh' },
  env: [{ name: 'A', value: 'b' }],
  envFrom: [{ secretRef: { name: 'ipmi' } }],
  volumes: [{ name: 'scripts', configMap: { name: 'scripts' } }],
  volumeMounts: [{ name: 'scripts', mountPath: '/scripts' }],
  serviceAccount: { create: false, name: 'own' },
  metrics: { port: 9000, podMonitor: { enabled: true, labels: { release: 'prometheus' } } },
  resources: { limits: { memory: '1Gi' } },
  nodeSelector: { pool: 'ops' },
  tolerations: [{ operator: 'Exists' }],
  affinity: { podAntiAffinity: {} },
  priorityClassName: 'high',
  podLabels: { team: 'ops' },
  podAnnotations: { note: 'a' },
};

const written = [
  `{ reboot: { command: [ssh, -p, 22, '{node}', nc, -z, localhost, 6443], retries: '2', commandTimeout: 0 } }`,
  `{ reboot: { pod: { command: [nsenter, -t, 1, -m, --, reboot] } }, boot: { command: [echo, true] } }`,
  `{ reboot: { command: [true] }, hooks: { afterBoot: [/bin/sleep, 30], beforeDrain: [timeout, 0.5, x] } }`,
  `{ reboot: { command: [/usr/bin/ipmitool, -C, 17, power, cycle] }, gates: { command: [curl, -m, 30, x] } }`,
  `{ reboot: { pod: { command: [kill, -s, 39, 1] } }, boot: { command: [ssh, 'ops@{address}', true] } }`,
  `{ reboot: { command: [own-script, --port, 443] } }`,
  `{ reboot: { command: '', pod: { image: } }, canary: , drain: { partial: 'Yes', timeout: ' +5m', gracePeriod: 9μs } }`,
  `{ reboot: { pod: { namespace: 123 } }, nodeSelector: { matchLabels: { spot: true, rack: 12 } }, $schema: x }`,
  `{ reboot: { pod: {} }, limits: { maxConcurrent: 20 % }, notify: [{ url: 'HTTPS://example.com', events: [Halted] }] }`,
  `{ reboot: { pod: {} }, windows: [{ start: 21:00:00, end: 6:00 }], freezes: [{ from: 2026-12-24, until: 2027-01-01 }] }`,
  `{ reboot: { pod: {} }, janitors: { maxPerPass: 1000000 } }`,
];

for (const [title, values] of [
  ['of its manual', example],
  ['that set everything', everyValue],
  ['that leave RBAC out and blank some values', { rbac: { create: false }, podLabels: null, affinity: null }],
  // The first release had no pools.
  ...FEATURES.filter(({ pools }) => !pools).map((more) => [
    JSON.stringify(more),
    { settings: { ...least.settings, ...more } },
  ]),
  ...written.map((settings) => [settings, withSettings(settings)]),
]) {
  test(`the first release's values ${title} install the same objects, permissions included`, async () => {
    const [before, now] = await Promise.all([render(values, { chart: RELEASED }), render(values)]);
    await loadSettings(fileOf(before.find(({ kind }) => kind === 'ConfigMap').data['settings.json']));

    const installed = now.filter(({ metadata }) => metadata.annotations?.['helm.sh/hook'] !== 'test');
    const [worker] = installed.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers;
    worker.env = worker.env.filter(({ name }) => !name.startsWith('REBOOTQ_POD_'));
    const { spec } = before.find(({ kind }) => kind === 'Deployment');
    spec.strategy = { type: 'Recreate' };
    // Hooks, and the commands of many slots, need memory that the default limit does not allow for.
    if (!/hooks:|maxConcurrent: 20 %/.test(title))
      spec.template.spec.containers[0].resources.limits ??= { memory: '1Gi' };
    for (const objects of [before, installed]) objects.forEach(dropVersion);
    assert.deepEqual(installed, before);
  });
}

/** A later release has another version in its labels, and in the default tag of its image. */
function dropVersion({ metadata, spec }) {
  const version = metadata.labels['app.kubernetes.io/version'];
  for (const { labels } of [metadata, spec?.template?.metadata ?? metadata])
    delete labels['app.kubernetes.io/version'];
  for (const container of spec?.template?.spec.containers ?? [])
    container.image = container.image.replace(`:${version}`, '');
}
