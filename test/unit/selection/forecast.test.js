import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forecast } from '../../../dist/policy/forecast/forecast.js';
import { inOrder } from '../../../dist/policy/queue/entry.js';
import { World } from './world.js';

const HOUR = 3600;

/** A world whose nodes are all queued, and take 10 s to drain and 90 s to reboot. */
function queued(nodes, settings) {
  const world = new World(nodes, settings);
  world.queue.meta.samples = [{ draining: 10_000, rebooting: 90_000 }];
  world.add([...world.cluster.nodes.keys()]);
  return world;
}

function planOf({ cluster, settings, now, queue }) {
  const open = [...queue.open.values()].sort(inOrder);
  const rounds = forecast({ queue: 'q', cluster, settings, now }, queue.meta, open, []);
  let round = rounds.next();
  while (!round.done) round = rounds.next();
  const starts = round.value.nodes.map(({ node, startsAfterSeconds }) => `${node}@${startsAfterSeconds}`);
  return { ...round.value, starts: starts.join(' ') };
}

const slots = (maxConcurrent, groups) => ({ limits: { maxConcurrent, groups } });
const labelled = (label, values) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { labels: { [label]: value } }]));

for (const [title, nodes, settings, starts, end] of [
  ['slots are refilled as nodes end', ['a', 'b', 'c'], slots(2), 'a@0 b@0 c@100', 200],
  [
    'control-plane nodes go last and alone',
    ['cp1', 'cp2', 'a', 'b'],
    slots(4),
    'a@0 b@0 cp1@100 cp2@200',
    300,
  ],
  [
    'one rack is finished before the next',
    labelled('rack', { a: '1', b: '2', c: '1', d: '1' }),
    slots(4, [{ label: 'rack', maxConcurrent: 2, maxGroups: 1 }]),
    'a@0 c@0 b@100 d@200',
    300,
  ],
  [
    'the rest wait for the canary and its soak',
    ['a', 'b', 'c'],
    { ...slots(3), canary: { soak: '50s' } },
    'a@0 b@150 c@150',
    250,
  ],
  [
    'each model has a canary of its own',
    labelled('model', { a: 'x', b: 'x', c: 'y' }),
    { ...slots(3), canary: { per: 'model', soak: '50s' } },
    'a@0 c@0 b@150',
    250,
  ],
]) {
  test(`in a forecast, ${title}`, () => {
    const plan = planOf(queued(nodes, settings));
    assert.deepEqual([plan.starts, plan.estimatedSeconds], [starts, end]);
  });
}

test('a forecast waits for a window, finishes a node past its end, and goes on in the next', () => {
  const world = queued(['a', 'b', 'c'], { windows: [{ start: '02:00', end: '02:03', timeZone: 'UTC' }] });
  world.now = Date.parse('2027-01-04T00:00:00Z');
  const plan = planOf(world);
  assert.equal(plan.starts, `a@${2 * HOUR} b@${2 * HOUR + 100} c@${26 * HOUR}`);
  assert.equal(plan.nextOpening, Date.parse('2027-01-04T02:00:00Z'));
  assert.equal(plan.finishesAt, Date.parse('2027-01-05T02:01:40Z'));
});

test('durations are stated defaults at first, and then the means of recent entries that had no mishap', () => {
  const world = queued(['a']);
  world.queue.meta.samples = [];
  assert.deepEqual(planOf(world).durations, { draining: 60, rebooting: 300 });
  world.queue.meta.samples = [2, 900, 2, 2, 6].map((n) => ({ draining: n * 1000, rebooting: n * 10_000 }));
  const { durations, learnedFrom, estimatedSeconds } = planOf(world);
  assert.deepEqual([durations, learnedFrom, estimatedSeconds], [{ draining: 3, rebooting: 30 }, 5, 33]);
});

for (const [what, between, draining] of [
  ['a prompt start teaches the forecast its hand-over', (world) => (world.now += 2000), 12],
  ['a start after a pause teaches no hand-over', (world) => (world.now += 60_000), 10],
  [
    'a start that had to wait for something else teaches no hand-over',
    (world) => {
      world.decide({ queueBlockers: [] });
      world.now += 2000;
    },
    10,
  ],
]) {
  test(what, () => {
    const world = queued(['a', 'b', 'c']);
    world.start();
    world.now += 10_000 - 1;
    world.runCommand('a');
    world.now += 90_000 - 1;
    world.finish('a');
    between(world);
    assert.deepEqual(world.start(), ['b']);
    assert.deepEqual(planOf(world).durations, { draining, rebooting: 90 });
  });
}

/** The pod on `a` can go only to `b` or `c`, and its budget has a pod on `c` already. */
function withPodToMove(options) {
  const world = queued(['a', 'b', 'c'], { limits: { maxConcurrent: 3, keepRoom: false } });
  world.pod('web', 'a', options);
  world.pod('web', 'c');
  world.budget('web');
  world.queue.entries.get(2).backOff = { until: world.now + 10_000, cause: [] };
  return world;
}

test('a forecast follows a pod to a waiting node, which then shares its budget', () => {
  const { starts, apps } = planOf(withPodToMove());
  assert.equal(starts, 'a@0 b@10 c@20');
  assert.deepEqual(apps[0].nodes, ['a', 'c']);
});

test('a forecast sends a pod to a node that is not queued before one that waits', () => {
  const world = withPodToMove();
  world.node('spare');
  world.pod('other', 'spare');
  assert.equal(planOf(world).starts, 'a@0 b@10 c@10');
});

test('a forecast does not guess where a pod with a window lands', () => {
  const annotations = { 'rebootq/window': '00:00-23:00 UTC' };
  assert.equal(planOf(withPodToMove({ metadata: { annotations } })).starts, 'a@0 b@10 c@10');
});

test('in a forecast, nodes that share a budget drain in turn', () => {
  const world = queued(['a', 'b', 'c'], slots(3));
  world.node('spare');
  world.app('web', ['a', 'b']);
  assert.equal(planOf(world).starts, 'a@0 c@0 b@10');
});

for (const [kind, seconds, starts] of [
  ['ReplicaSet', [5, 5, 5], 'a@0 b@10'],
  ['ReplicaSet', [30, 40, 600], 'a@0 b@40'],
  ['StatefulSet', [30, 40, 600], 'a@0 b@50'],
  ['StatefulSet', [200, 200, 200], 'a@0 b@210'],
  ['ReplicaSet', [40, 24 * HOUR, 24 * HOUR], 'a@0 b@40'],
]) {
  test(`a ${kind} whose pods became Ready after ${seconds} s gives the forecast ${starts}`, () => {
    const world = queued(['a', 'b'], slots(2));
    world.node('spare');
    world.budget('web');
    seconds.forEach((after, i) => world.pod('web', 'abc'[i], { kind, readyAfter: after * 1000 }));
    assert.equal(planOf(world).starts, starts);
  });
}

test('a forecast counts the time that a node in progress has had, and changes no entry', () => {
  const world = queued(['a', 'b']);
  world.start();
  world.runCommand('a');
  world.now += 30_000;
  const before = structuredClone(world.queue.save());
  const { starts, nodes } = planOf(world);
  assert.deepEqual([starts, nodes.map(({ wave }) => wave)], ['a@0 b@60', [1, 2]]);
  assert.deepEqual(world.queue.save(), before);
});

test('a budget that a drain under way has closed is expected to open again', () => {
  const world = queued(['a', 'b']);
  world.app('web', ['a', 'b']);
  world.start();
  world.pod('web', undefined, { ready: false, phase: 'Pending' });
  world.budget('web', { allowed: 0, healthy: 3 });
  assert.equal(planOf(world).starts, 'a@0 b@100');
});

for (const [trouble, ageMs, starts] of [
  ['is in ContainerCreating', 5000, 'a@0'],
  ['is not Ready on b', 5000, 'a@0'],
  ['is not Ready on b', 600_000, 'a@null'],
  ['is in CrashLoopBackOff', 5000, 'a@null'],
  ['is in ErrImagePull', 5000, 'a@null'],
  ['has no node: 0/3 nodes are available', 5000, 'a@null'],
]) {
  test(`a budget's pod of ${ageMs / 1000} s that ${trouble} gives the forecast ${starts}`, () => {
    const world = queued(['a']);
    world.app('web', ['a'], { allowed: 0, healthy: 3 });
    const pod = world.pod('web', 'b', { ready: false });
    world.cluster.setPod({ ...pod, trouble, createdAt: world.now - ageMs });
    assert.equal(planOf(world).starts, starts);
  });
}

test('nodes behind an overdue one have no start, and say why', () => {
  const world = queued(['a', 'b']);
  world.start();
  const blockers = [{ kind: 'Overdue', object: 'a', message: 'it is overdue' }];
  world.runCommand('a', { overdue: 'it is not back', blockers });
  const { starts, nodes } = planOf(world);
  assert.equal(starts, 'a@0 b@null');
  assert.deepEqual(
    nodes.map(({ blockers }) => blockers[0]?.kind),
    ['Overdue', 'Slot'],
  );
});

test('a node that backs off has a start, and says what its last drain failed on', () => {
  const world = queued(['a']);
  world.start();
  const cause = [{ kind: 'Eviction', object: 'shop/web-1', message: 'a webhook says no' }];
  world.fail('a', { delay: 60_000, cause, evicted: true });
  const { starts, nodes } = planOf(world);
  assert.deepEqual([starts, nodes[0].blockers], ['a@60', cause]);
});

for (const [why, close, warnings] of [
  [
    'can never open',
    (world) => world.cluster.setBudget({ ...world.cluster.budgets.get('shop/web'), desired: 4, healthy: 4 }),
    ['NeverDrains'],
  ],
  ['has long had a sick pod', (world) => world.pod('web', 'c', { ready: false }), []],
]) {
  test(`a node whose budget ${why} cannot drain, even while it is probed`, () => {
    const world = queued(['a']);
    world.node('spare');
    world.app('web', ['a', 'b'], { allowed: 0, healthy: 3 });
    close(world);
    world.now += 600_000;
    assert.deepEqual(world.start(), ['a']);
    const [row] = planOf(world).nodes;
    assert.deepEqual(
      [row.startsAfterSeconds, row.blockers.map(({ kind }) => kind), row.warnings.map(({ kind }) => kind)],
      [null, ['DisruptionBudget'], warnings],
    );
  });
}

for (const [trouble, starts] of [
  ['is not Ready on a', 'b@0'],
  ['is in CrashLoopBackOff', 'b@null'],
]) {
  test(`a displaced pod that ${trouble} after its node is back gives the forecast ${starts}`, () => {
    const world = queued(['a', 'b']);
    world.app('kafka', ['a', 'b']);
    world.start();
    world.cluster.setPod({ ...world.pod('kafka', 'a', { ready: false }), trouble });
    world.budget('kafka', { allowed: 0, healthy: 3 });
    world.finish('a');
    world.now += 150_000;
    assert.equal(planOf(world).starts, starts);
  });
}

test('a budget that stayed closed through a reboot is expected to do so again, until it does not', () => {
  const world = queued(['a', 'b', 'c', 'd'], slots(4));
  const reboot = (node, fields) => {
    world.now += 10_000 - 1;
    world.runCommand(node);
    world.now += 90_000 - 1;
    world.finish(node, fields);
  };
  world.app('kafka', ['a', 'b', 'c', 'd']);
  world.start();
  reboot('a', { unrecovered: ['shop/kafka'] });
  assert.equal(planOf(world).starts, 'b@0 c@100 d@200');
  world.start();
  reboot('b');
  assert.equal(planOf(world).starts, 'c@0 d@10');
});

test('a node that has left is listed as skipped, and takes no time', () => {
  const world = queued(['a', 'b']);
  world.cluster.nodes.delete('a');
  const { starts, skipped } = planOf(world);
  assert.deepEqual([starts, skipped], ['b@0', ['a']]);
});

test("an operator's closed budget is forecast to open, unless it stayed closed at the last try", () => {
  const world = queued(['a', 'b']);
  world.app('db', ['a', 'b'], { allowed: 0 });
  const operator = 'the operator of Cluster db';
  world.cluster.setBudget({ ...world.cluster.budgets.get('shop/db'), desired: 4, operator });
  const outlook = () => {
    const row = planOf(world).nodes.find(({ node }) => node === 'b');
    return [row.startsAfterSeconds !== null, ...row.warnings.map(({ kind }) => kind)];
  };
  assert.deepEqual(outlook(), [true, 'OperatorBudget']);

  const startA = () =>
    world.decide({ starts: [{ index: 1, slot: { controlPlane: false, groups: {}, budgets: [] } }] });
  const fail = (...cause) => {
    startA();
    world.fail('a', { cause });
    world.entry('a').backOff = undefined;
  };
  const closed = { kind: 'DisruptionBudget', object: 'shop/db', message: 'closed' };
  fail(closed, { kind: 'Pod', object: 'shop/slow', message: 'terminating' });
  assert.deepEqual(outlook(), [true, 'OperatorBudget'], 'another pod may have kept the budget closed');
  fail(closed);
  assert.deepEqual(outlook(), [false, 'NeverDrains']);

  startA();
  world.finish('a');
  assert.deepEqual(outlook(), [true, 'OperatorBudget']);
});

test('a forecast stays small whatever the cluster writes in its annotations', () => {
  const annotations = { 'rebootq/hold': 'x'.repeat(250_000) };
  const world = queued(Object.fromEntries([...'abcdefghijklmnop'].map((name) => [name, { annotations }])));
  const plan = planOf(world);
  assert.match(plan.nodes[0].blockers[0].message, /xxx…/);
  assert.ok(JSON.stringify(plan).length < 16_000);
});

test('a queued node that is no longer a member cannot drain, and the plan says why', () => {
  const world = queued(labelled('pool', { a: 'x', b: 'x' }), { nodeSelector: 'pool=x' });
  world.node('a', { labels: { pool: 'y' } });
  const { starts, skipped, nodes } = planOf(world);
  assert.deepEqual([starts, skipped], ['b@0 a@null', []]);
  assert.match(nodes[1].blockers[0]?.message ?? 'no reason', /nodeSelector \(pool=x\)/);
});
