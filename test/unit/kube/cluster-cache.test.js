import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { ClusterCache } from '../../../dist/activities/kube/cluster-cache.js';
import { Groups } from '../../../dist/policy/cluster/groups.js';
import { toPod } from '../../../dist/policy/cluster/pod.js';
import { until } from '../../../dist/sandbox/until.js';

const ownerReferences = [{ kind: 'StatefulSet', name: 'web', uid: 'web', controller: true }];
const pod = (name, metadata = {}) => ({
  metadata: {
    name,
    namespace: 'shop',
    uid: name,
    resourceVersion: '1',
    labels: { app: 'web' },
    ownerReferences,
    ...metadata,
  },
  spec: { nodeName: 'w1' },
});

test('replicas share what is equal, and keep what differs', () => {
  const annotations = { 'rebootq/hold': 'a backup' };
  const [first, twin, other] = [pod('a'), pod('b'), pod('c', { labels: { app: 'db' }, annotations })].map(
    toPod,
  );
  assert.equal(twin.labels, first.labels);
  assert.equal(twin.owner, first.owner);
  assert.deepEqual([other.labels, other.annotations, twin.annotations], [{ app: 'db' }, annotations, {}]);
  for (const labels of [{}, { app: 'web', more: '' }, { name: 'web' }])
    assert.deepEqual(toPod(pod('d', { labels })).labels, labels);
});

test('a relist keeps the pods that have not changed, and brings in every change', async (t) => {
  let pods = ['same', 'changed', 'namesake', 'gone'].map((name) => pod(name));
  let watch;
  const api = {
    list: async (path, keep) => ({
      items: path.endsWith('pods') ? pods.map(keep) : [],
      resourceVersion: '1',
    }),
    stream: async (path) => (path.endsWith('pods') ? (watch = new PassThrough()) : new PassThrough()),
  };
  const [cache, stop] = [new ClusterCache(api), new AbortController()];
  t.after(() => stop.abort());
  void cache.run(stop.signal);
  await cache.confirm(stop.signal);
  const same = cache.cluster.pods.get('shop/same');

  pods = [
    pod('same'),
    pod('changed', { resourceVersion: '2' }),
    pod('namesake', { uid: 'other' }),
    pod('new'),
  ];
  watch.write(`${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`);
  await until('the pods are listed again', () => cache.cluster.pods.has('shop/new'));
  const held = cache.cluster.podsOn('w1');
  assert.deepEqual(
    held.map(({ uid, resourceVersion }) => `${uid} ${resourceVersion}`),
    ['same 1', 'changed 2', 'other 1', 'new 1'],
  );
  assert.equal(held[0], same);
});

test('a group has each object once and in order, whether it is small or large', () => {
  const [groups, expected] = [new Groups(), new Set()];
  for (let item = 0; item < 200; item++) {
    for (const added of [item, item >> 1]) (groups.add('a', added), expected.add(added));
    if (item % 3 === 0) (groups.remove('a', item - 2), expected.delete(item - 2));
    assert.deepEqual(groups.get('a'), [...expected]);
    groups.get('a').pop();
  }
  assert.deepEqual(groups.get('b'), []);
});
