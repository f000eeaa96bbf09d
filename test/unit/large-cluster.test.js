import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toPod } from '../../dist/policy/cluster/pod.js';
import { layOut, PODS_PER_NODE } from '../../dist/sandbox/large/layout.js';
import { realPod } from '../../dist/sandbox/large/real-pod.js';
import { filledOut, storedPod } from '../../dist/sandbox/large/stored-pod.js';

const NODES = 30;
const { replicas } = layOut(NODES);
const sent = (object) => JSON.parse(JSON.stringify(object));

test('every node of the large cluster has its number of pods, each of another app', () => {
  for (let node = 0; node < NODES; node++) {
    const apps = replicas.filter((replica) => replica.node === node).map(({ app }) => app);
    assert.deepEqual([apps.length, new Set(apps).size], [PODS_PER_NODE, PODS_PER_NODE]);
  }
});

test('a stored pod that is filled out is nearly 10 kB, and the worker reads it as the whole one', () => {
  for (const replica of replicas.filter(({ node }) => node === 1)) {
    const whole = realPod(replica, NODES);
    const pod = sent(filledOut(sent(storedPod(replica, NODES)), whole));
    assert.ok(JSON.stringify(pod).length > 9000);
    assert.deepEqual(toPod(pod), toPod(sent(whole)));
  }
});

test('a pod that has no node yet gets neither a node nor health from being filled out', () => {
  const replica = replicas.at(-1);
  const { metadata, spec } = storedPod(replica, NODES);
  const pending = sent({ metadata, spec: { ...spec, nodeName: undefined }, status: { phase: 'Pending' } });
  const { node, ready, phase } = toPod(filledOut(pending, realPod(replica, NODES)));
  assert.deepEqual([node, ready, phase], [undefined, false, 'Pending']);
});
