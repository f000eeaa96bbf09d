import assert from 'node:assert/strict';
import { test } from 'node:test';
import { janitorHint } from '../../../dist/policy/janitors/hints.js';
import { MARK, NOW, pod, settingsWith } from './objects.js';

const marked = pod({
  containers: [
    ['main', 0],
    ['side', 'running', MARK],
  ],
});
const unmarked = pod({
  containers: [
    ['main', 0],
    ['proxy', 'running'],
  ],
});
const pending = (options) =>
  pod({
    phase: 'Pending',
    labels: { app: 'db' },
    claims: ['data'],
    unschedulable: '0/3 nodes are available: persistentvolumeclaim "data" not found.',
    ...options,
  });
const orphanPods = { selector: 'app=db' };

for (const [when, blocking, janitors, remedy, janitor] of [
  ['sidecars is on', marked, { sidecars: {} }, /will end it/, 'sidecars'],
  [
    'sidecars lists the container',
    unmarked,
    { sidecars: { containers: ['proxy'] } },
    /will end it/,
    'sidecars',
  ],
  ['sidecars is off', marked, {}, /would end it: .*`janitors.sidecars: {}`/],
  ['sidecars is a dry run', marked, { sidecars: {}, dryRun: true }, /janitors.dryRun/],
  [
    'sidecars looks elsewhere',
    marked,
    { sidecars: { namespaces: ['x'] } },
    /add ns to `janitors.sidecars.namespaces`/,
  ],
  [
    'sidecars does not know the container',
    unmarked,
    { sidecars: { containers: ['x'] } },
    /containers: \[x, proxy\]/,
  ],
  ['orphanPods is on', pending(), { orphanPods }, /will delete p, .* again\.$/, 'orphanPods'],
  ['the orphan is young', pending({ age: 1 }), { orphanPods }, /once the pod is 30s old/, 'orphanPods'],
  ['orphanPods is off', pending(), {}, /would delete p.*turn it on .*janitors.orphanPods.selector/],
  ['orphanPods is a dry run', pending(), { orphanPods, dryRun: true }, /janitors.dryRun/],
  ['orphanPods selects others', pending(), { orphanPods: { selector: 'a=b' } }, /selector` match the pod/],
  [
    'orphanPods looks elsewhere',
    pending(),
    { orphanPods: { ...orphanPods, namespaces: ['x'] } },
    /add ns to/,
  ],
]) {
  test(`a blocker names the remedy when ${when}`, () => {
    const hint = janitorHint(blocking, settingsWith(janitors), NOW);
    assert.match(hint.remedy, remedy);
    assert.equal(hint.janitor, janitor);
  });
}

for (const [what, blocking] of [
  [
    'a Job that still works',
    pod({
      containers: [
        ['main', 'running'],
        ['side', 'running', MARK],
      ],
    }),
  ],
  ['a Job of one container', pod()],
  ['a pod that lacks CPU', pending({ unschedulable: '0/3 nodes are available: 3 Insufficient cpu.' })],
  [
    'a pod whose claim is being deleted',
    pending({ unschedulable: 'persistentvolumeclaim "data" is being deleted' }),
  ],
  ['an orphan that nothing would create again', pending({ owner: null })],
]) {
  test(`no janitor is suggested for ${what}`, () => {
    assert.equal(janitorHint(blocking, settingsWith({ sidecars: {}, orphanPods }), NOW), undefined);
  });
}
