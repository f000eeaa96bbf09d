import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judgeSidecars } from '../../../dist/policy/janitors/sidecars.js';
import { EXIT_IMAGE, MARK, node, pod, said } from './objects.js';

const main = (state, name = 'main') => [name, state];
const side = (state, ...env) => ['side', state, ...env];
const stuck = [main(0), side('running', MARK)];

for (const [when, containers, expected, options] of [
  ['the main container succeeded', stuck, /^act: only sidecar side .* Succeeded/],
  ['one of two main containers failed', [...stuck, main(2, 'other')], /^act: .* Failed/],
  ['it succeeded under OnFailure', stuck, /^act: .* Succeeded/, { restartPolicy: 'OnFailure' }],
  ['it has no owner', stuck, /^act/, { owner: null }],
  ['the sidecar is listed by name', [main(0), ['istio-proxy', 'running']], /^act: only sidecar istio-proxy/],
  ['the variable is in capitals', [main(0), side('running', { ...MARK, value: 'TRUE' })], /^act/],
  ['the sidecar only names an image', [main(0), side('running', EXIT_IMAGE)], /^act/],
  ['the sidecar is waiting', [main(0), side('waiting', MARK)], /^act/],
  ['another sidecar failed', [...stuck, ['istio-proxy', 1]], /^act: .* Succeeded/],
  ['the variable is false', [main(0), side('running', { ...MARK, value: 'false' })], /^skip: no sidecar/],
  [
    'a later variable overrides it',
    [main(0), side('running', MARK, { ...MARK, value: '' })],
    /^skip: no sidecar/,
  ],
  ['the image is empty', [main(0), side('running', { ...EXIT_IMAGE, value: '' })], /^skip: no sidecar/],
  [
    'a main container runs',
    [...stuck, main('running', 'other')],
    /^skip: main container other has not ended/,
  ],
  ['a main container waits', [main('waiting'), side('running', MARK)], /^skip: .* has not ended/],
  [
    'it failed under OnFailure',
    [main(1), side('running', MARK)],
    /^skip: .* restarted/,
    { restartPolicy: 'OnFailure' },
  ],
  ['the policy is Always', stuck, /^skip: .* Always/, { restartPolicy: 'Always' }],
  [
    'the main container has the policy Always',
    stuck,
    /^skip: main container main has its own restart/,
    { specs: { main: { restartPolicy: 'Always' } } },
  ],
  [
    'the main container has restart rules',
    stuck,
    /^skip: main container main has its own restart/,
    { specs: { main: { restartPolicy: 'Never', restartPolicyRules: [{ action: 'Restart' }] } } },
  ],
  [
    'only the sidecar restarts',
    stuck,
    /^act/,
    { specs: { main: { restartPolicy: 'Never' }, side: { restartPolicy: 'Always' } } },
  ],
  ['all are sidecars', [['istio-proxy', 0], side('running', MARK)], /^skip: no main container/],
  ['a status is missing', [main(0), side(undefined, MARK)], /^skip: no status yet for side/],
  ['the sidecar has ended', [main(0), side(0, MARK)], /^skip: its sidecars have ended/],
  ['it is Pending', stuck, /^skip: not Running/, { phase: 'Pending' }],
  ['it is terminating', stuck, /^skip: already terminating/, { terminating: true }],
]) {
  test(`sidecars judges a pod when ${when}`, () => {
    assert.match(said(judgeSidecars(pod({ containers, ...options }), ['istio-proxy'], node('w1'))), expected);
  });
}

test('only on a virtual kubelet are images replaced, and only those of live sidecars', () => {
  const virtual = node('w1', { labels: { type: 'virtual-kubelet' } });
  const stoppable = pod({ containers: [main(0), side('running', EXIT_IMAGE), ['done', 0, MARK]] });
  assert.deepEqual(judgeSidecars(stoppable, [], virtual).images, [{ name: 'side', image: 'exit:1' }]);
  assert.deepEqual(judgeSidecars(stoppable, [], node('w1')).images, []);
  assert.match(
    said(judgeSidecars(pod({ containers: stuck }), [], virtual)),
    /^skip: .* stop side: set .*_WITH_IMAGE/,
  );
});

test('the cache keeps no containers for pods that a sidecar cannot hold up', () => {
  const meshed = [main('running'), ['istio-proxy', 'running']];
  assert.equal(pod({ containers: meshed, restartPolicy: 'Always' }).containers, undefined);
  assert.equal(pod({ containers: stuck, phase: 'Succeeded' }).containers, undefined);
  assert.equal(pod().containers, undefined);
});
