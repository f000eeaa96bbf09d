import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judgeLease, judgeLeftover, judgeZombie } from '../../../dist/policy/janitors/zombie-pods.js';
import { ago, node, NOW, pod, said } from './objects.js';

const settings = { nodeLabel: 'node', ownerPodKey: 'owner', minAge: 30_000 };
const labels = { node: 'w1' };
const [ready, down] = [node('w1'), node('w1', { ready: false })];
const [alive, leaving] = [pod(), pod({ terminating: true })];

for (const [when, manager, master, expected, options] of [
  ['node and master are gone', undefined, undefined, /^act: its node w1 does not exist/],
  ['the node is gone and the master terminates', undefined, leaving, /^act: .* is terminating/],
  ['the node is not Ready and the master is gone', down, undefined, /^act: its node w1 is not Ready/],
  ['the node is not Ready and the master terminates', down, leaving, /^act/],
  ['only the node is gone', undefined, alive, /^skip: its master pod ns\/p exists/],
  ['the node is only not Ready', down, alive, /^skip: its master pod/],
  ['only the master is gone', ready, undefined, /^skip: its node w1 is Ready/],
  ['the master only terminates', ready, leaving, /^skip: its node w1 is Ready/],
  ['it names no node', undefined, undefined, /^skip: no label node/, { labels: {} }],
  ['its label is empty', undefined, undefined, /^skip: no label node/, { labels: { node: '' } }],
  ['it is terminating', undefined, undefined, /^skip: already terminating/, { terminating: true }],
]) {
  test(`zombiePods judges a pod when ${when}`, () => {
    assert.match(said(judgeZombie(pod({ labels, ...options }), manager, master, settings)), expected);
  });
}

const ofGone = { labels: { owner: 'gone' } };
for (const [when, metadata, expected] of [
  ['its label names a missing pod', ofGone, /^act: its pod gone does not exist/],
  ['its annotation does', { annotations: { owner: 'gone' } }, /^act/],
  ['its pod exists', { labels: { owner: 'here' } }, /^skip: its pod here exists/],
  [
    'label and annotation disagree',
    { labels: { owner: 'here' }, annotations: { owner: 'gone' } },
    /^skip: .*disagree/,
  ],
  ['its annotation is no name', { annotations: { owner: 'ns/here' } }, /^skip: .* not the name of a pod/],
  ['it names no pod', {}, /^skip: no label or annotation owner/],
  ['it is young', { ...ofGone, creationTimestamp: ago(29) }, /^skip: too young/],
  ['it is terminating', { ...ofGone, deletionTimestamp: ago(1) }, /^skip: already terminating/],
]) {
  test(`zombiePods judges a ConfigMap or Secret when ${when}`, () => {
    const old = { creationTimestamp: ago(30), ...metadata };
    assert.match(said(judgeLeftover(old, (name) => name === 'here', settings, NOW)), expected);
  });
}

const expired = { renewTime: ago(41), leaseDurationSeconds: 40 };
for (const [when, spec, manager, expected, metadata = { labels }] of [
  ['it has expired and its node is gone', expired, undefined, /^act/],
  ['it was never renewed', { acquireTime: ago(41), leaseDurationSeconds: 40 }, undefined, /^act/],
  [
    'it was renewed',
    { ...expired, acquireTime: ago(99), renewTime: ago(39) },
    undefined,
    /^skip: it has not expired/,
  ],
  ['its node is only not Ready', expired, down, /^skip: its node w1 exists/],
  ['it has no duration', { renewTime: ago(999) }, undefined, /^skip: it does not say/],
  ['it has no spec', undefined, undefined, /^skip: it does not say/],
  ['it names no node', expired, undefined, /^skip: no label node/, {}],
]) {
  test(`zombiePods judges a Lease when ${when}`, () => {
    assert.match(said(judgeLease({ metadata, spec }, manager, settings, NOW)), expected);
  });
}
