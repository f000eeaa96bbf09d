import assert from 'node:assert/strict';
import { test } from 'node:test';
import { least, render } from './chart.js';

const requests = { cpu: '100m', memory: '512Mi' };
const embedded = { embedded: { enabled: true }, temporal: {} };
const settings = (more) => ({ settings: { ...least.settings, ...more } });

for (const [title, values, expected] of [
  ['is 1Gi by default', {}, { requests, limits: { memory: '1Gi' } }],
  ['is as given', { resources: { limits: { memory: '2Gi' } } }, { requests, limits: { memory: '2Gi' } }],
  ['can be taken off', { resources: { limits: { memory: null } } }, { requests }],
  [
    'is not set below a request that was raised',
    { resources: { requests: { memory: '2Gi' }, limits: { cpu: 2 } } },
    { requests: { ...requests, memory: '2Gi' }, limits: { cpu: 2 } },
  ],
  ['is not set with the embedded Temporal', embedded, { requests }],
  ['is not set beside hooks', settings({ hooks: { update: ['patch'] } }), { requests }],
  [
    'is not set beside the hooks of a pool',
    settings({ pools: [{ name: 'a', selector: 'a', hooks: { update: ['patch'] } }] }),
    { requests },
  ],
  ['is not set beside many reboot commands', settings({ limits: { maxConcurrent: '10%' } }), { requests }],
  [
    'is 1Gi beside four of them',
    settings({ limits: { maxConcurrent: 4 } }),
    { requests, limits: { memory: '1Gi' } },
  ],
  ['is not set if resources are blanked', { resources: null }, {}],
]) {
  test(`the worker's memory limit ${title}`, async () => {
    const { spec } = (await render(values)).find(({ kind }) => ['Deployment', 'StatefulSet'].includes(kind));
    assert.deepEqual(spec.template.spec.containers[0].resources, expected);
  });
}
