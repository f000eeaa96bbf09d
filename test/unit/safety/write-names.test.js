import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Trap } from '../../crash-points/trap.js';
import { isWrite, nameOf } from '../../crash-points/writes.js';

const NODE = '/api/v1/nodes/s1a-w1';
const POD = '/api/v1/namespaces/s1a/pods/web-7c9d5f6b8-x2k4q';
const request = (method, url, body = {}) => ({ method, url, body: JSON.stringify(body) });
const annotate = (annotations) => ({ metadata: { resourceVersion: '17', annotations } });
const taints = (...keys) => ({ spec: { taints: keys.map((key) => ({ key })) } });

test("a write's name says what it changes, and has nothing that differs between runs", () => {
  for (const [name, ...sent] of [
    ['evict pod web', 'POST', `${POD}/eviction`],
    ['delete pod web', 'DELETE', POD],
    ['patch node w1: sets rebootq/fence', 'PATCH', NODE, annotate({ 'rebootq/fence': '{"nonce":"a"}' })],
    [
      'patch node w1: sets rebootq/repair (step 2, ended)',
      ...['PATCH', NODE, annotate({ 'rebootq/repair': '{"step":2,"beat":1,"ended":{"at":5}}' })],
    ],
    [
      'patch node w1: taints [rebootq/waiting]',
      ...['PATCH', NODE, taints('node.kubernetes.io/unreachable', 'rebootq/waiting')],
    ],
    [
      'create event Parked on w1',
      ...[
        'POST',
        '/api/v1/namespaces/default/events',
        { reason: 'Parked', involvedObject: { name: 's1a-w1' } },
      ],
    ],
  ])
    assert.equal(nameOf(request(...sent), 's1a-'), name);
});

test('a read, a dry run and an access review are no crash points', () => {
  assert.equal(isWrite(request('POST', `${POD}/eviction`)), true);
  for (const sent of [
    ['GET', NODE],
    ['POST', `${POD}/eviction`, { deleteOptions: { dryRun: ['All'] } }],
    ['POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews'],
  ])
    assert.equal(isWrite(request(...sent)), false);
});

test('only writes that took effect count toward the nth, and the worker is killed once', async () => {
  let kills = 0;
  const trap = new Trap({ when: 'before', write: 'patch #2' }, () => kills++);
  // The first try meets a conflict, so nothing follows it.
  assert.deepEqual([await trap.before('patch'), await trap.before('patch')], [true, true]);
  await trap.after('patch');
  assert.deepEqual([await trap.before('patch'), await trap.before('patch')], [false, true]);
  await trap.after('patch');
  assert.deepEqual([kills, trap.recording], [1, ['patch', 'patch #2']]);
});
