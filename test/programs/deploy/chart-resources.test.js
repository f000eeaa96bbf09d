import assert from 'node:assert/strict';
import { test } from 'node:test';
import { render } from './chart.js';

const requests = { cpu: '100m', memory: '512Mi' };
const embedded = { embedded: { enabled: true }, temporal: {} };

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
  ['is not set if resources are blanked', { resources: null }, {}],
]) {
  test(`the worker's memory limit ${title}`, async () => {
    const { spec } = (await render(values)).find(({ kind }) => ['Deployment', 'StatefulSet'].includes(kind));
    assert.deepEqual(spec.template.spec.containers[0].resources, expected);
  });
}
