import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { pause } from '../../../dist/policy/queue/requests.js';
import { MAX_PASSED_OVER } from '../../../dist/policy/selection/passed-over.js';
import { World } from './world.js';

const slots = (maxConcurrent, limits = {}) => ({ limits: { maxConcurrent, ...limits } });

/** The node's probe fails, and its back-off runs out. */
function failProbe(world, node) {
  world.fail(node);
  world.decide({ backOffsOver: [world.entry(node).index] });
}

describe('order', () => {
  test('higher priority goes first, then order of arrival', () => {
    const world = new World(['a', 'b', 'c', 'd'], slots(3));
    world.add(['c', 'a']);
    world.add(['b'], { priority: -1 });
    world.add(['d'], { priority: 5 });
    assert.deepEqual(world.start(), ['d', 'c', 'a']);
    assert.deepEqual(world.waits('b'), ['Slot limits.maxConcurrent']);
  });

  for (const [maxConcurrent, started] of [
    ['25%', 2],
    ['1%', 1],
    ['100%', 10],
  ]) {
    test(`${maxConcurrent} of ten members is ${started}`, () => {
      const names = [...'abcdefghij'];
      const world = new World(names, slots(maxConcurrent));
      world.add(names);
      assert.equal(world.start().length, started);
    });
  }

  test('a node that is blocked or backing off is passed over and holds no slot', () => {
    const world = new World({ held: { annotations: { 'rebootq/hold': '' } }, job: {}, failed: {}, free: {} });
    world.add(['failed']);
    world.start();
    world.fail('failed', { delay: Infinity, evicted: true });
    const { key } = world.pod('batch', 'job', { kind: 'Job' });
    world.add(['held', 'job', 'free']);
    assert.deepEqual(world.start(), ['free']);
    assert.equal(world.waits('held')[0], 'Hold held');
    assert.equal(world.waits('job')[0], `Job ${key}`);
  });

  test("an entry whose workflow ID is still the last entry's is passed over until it is free", () => {
    const world = new World(['a', 'b'], slots(2));
    world.add(['a', 'b']);
    world.entry('a').workflow = 'idInUse';
    assert.deepEqual(world.start(), ['b']);
    assert.deepEqual(world.waits('a'), ['Hook hooks.afterDequeue']);
    world.deliver();
    assert.deepEqual(world.start(), ['a']);
  });

  test('nothing starts while the queue is paused or a guard holds it', () => {
    for (const stop of [
      (world) => pause(world.queue, { by: 'ada', reason: '' }),
      (world) => world.holds.push({ kind: 'Window', object: 'windows' }),
    ]) {
      const world = new World(['a']);
      world.add(['a']);
      stop(world);
      assert.deepEqual(world.start(), []);
    }
  });

  test('a node keeps its place while a gate is being asked, and loses it when the gate says no', () => {
    const world = new World(['a', 'b']);
    world.add(['a', 'b']);
    world.admit = ({ node }) => (node === 'a' ? 'asking' : []);
    assert.deepEqual(world.start(), []);
    world.admit = ({ node }) => (node === 'a' ? [{ kind: 'Gate', object: 'gates.command' }] : []);
    assert.deepEqual(world.start(), ['b']);
  });
});

describe('nodes that are down', () => {
  test('one too many stops every healthy node, and not itself', () => {
    const world = new World({ sick: { ready: false }, well: {} });
    world.add(['well']);
    assert.deepEqual(world.start(), []);
    assert.deepEqual(world.waits('well'), ['Unreachable sick']);
    world.add(['sick']);
    assert.deepEqual(world.start(), ['sick']);
  });

  test('a node in progress, and one that is no member, do not count', () => {
    const member = { labels: { pool: 'a' } };
    const world = new World(
      { a: member, b: member, other: { ready: false } },
      { nodeSelector: 'pool=a', ...slots(2) },
    );
    world.add(['a']);
    world.start();
    world.node('a', { ...member, ready: false });
    world.add(['b']);
    assert.deepEqual(world.start(), ['b']);
  });

  test('a node that was left cordoned counts until someone uncordons it', () => {
    const annotations = { 'rebootq/left-cordoned': 'why' };
    const world = new World({ left: { annotations, cordoned: true }, b: {} });
    world.add(['b']);
    assert.deepEqual(world.start(), []);
    world.node('left', { annotations });
    assert.deepEqual(world.start(), ['b']);
  });
});

describe('the control plane', () => {
  test('goes last and alone, whatever its priority', () => {
    const world = new World(['cp1', 'cp2', 'w1', 'w2'], slots(4));
    world.add(['cp1', 'cp2'], { priority: 9 });
    world.add(['w1']);
    assert.deepEqual(world.start(), ['w1']);
    assert.deepEqual(world.start(), []);
    world.finish('w1');
    assert.deepEqual(world.start(), ['cp1']);
    world.add(['w2']);
    assert.deepEqual(world.start(), []);
    assert.deepEqual(world.waits('w2'), ['ControlPlane cp1']);
  });

  test('includes the nodes that run only etcd', () => {
    const etcd = { labels: { 'node-role.kubernetes.io/etcd': 'true' } };
    const world = new World({ e1: etcd, e2: etcd, e3: etcd }, slots(4));
    world.add(['e1', 'e2', 'e3']);
    assert.deepEqual(world.start(), ['e1']);
  });

  test('still goes alone while its node is absent from the cluster', () => {
    const world = new World(['cp1', 'w1'], slots(2));
    world.add(['cp1']);
    world.start();
    world.cluster.nodes.delete('cp1');
    world.add(['w1']);
    assert.deepEqual(world.start(), []);
  });

  test('waits for another that is down, whatever maxUnreachable is', () => {
    const world = new World({ cp1: {}, cp2: { ready: false }, cp3: {} }, slots(3, { maxUnreachable: 3 }));
    world.add(['cp1']);
    assert.deepEqual(world.waits('cp1'), ['Unreachable cp2']);
    world.add(['cp2']);
    assert.deepEqual(world.start(), ['cp2']);
  });

  test("waits for a worker's first probe, and not for its second", () => {
    const world = new World(['cp1', 'w1']);
    world.app('web', ['w1'], { allowed: 0 });
    world.add(['cp1', 'w1']);
    assert.deepEqual(world.start(), ['w1']);
    failProbe(world, 'w1');
    assert.deepEqual(world.start(), ['cp1']);
  });
});

test('probes that fail again and again do not keep the control plane waiting', () => {
  const world = new World(['cp1', 'w1', 'w2'], slots(2));
  world.app('web', ['w1'], { allowed: 0 });
  world.app('db', ['w2'], { allowed: 0 });
  world.add(['cp1', 'w1', 'w2']);
  world.start();
  failProbe(world, 'w1');
  assert.deepEqual(world.start(), [], 'a new probe would keep a slot in use for ever');
  failProbe(world, 'w2');
  assert.deepEqual(world.start(), ['cp1']);
});

describe('budgets', () => {
  test('a pod that recovers only once its node is back is waited for, until drain.timeout', () => {
    const world = new World(['a', 'b', 'cp1'], { drain: { timeout: '10m' } });
    world.app('kafka', ['a', 'b']);
    world.add(['a', 'b', 'cp1']);
    world.start();
    const { name } = world.pod('kafka', 'a', { ready: false });
    world.budget('kafka', { allowed: 0, healthy: 3 });
    world.finish('a');
    assert.deepEqual(world.start(), []);
    const [{ message }] = world.select().blockers.get(world.entry('b').index);
    assert.match(message, new RegExp(`recover from the drain of a .3 of 4 pods ready; ${name} is not Ready`));
    world.now += 600_000;
    assert.deepEqual(world.start(), ['b']);
  });

  for (const [allowed, started] of [
    [1, ['a', 'c']],
    [2, ['a', 'b', 'c']],
  ]) {
    test(`of two nodes under a budget that allows ${allowed}, ${started.length - 1} start`, () => {
      const world = new World(['a', 'b', 'c', 'spare'], slots(3));
      world.app('web', ['a', 'b'], { allowed });
      world.add(['a', 'b', 'c']);
      assert.deepEqual(world.start(), started);
    });
  }

  test('one node may have several pods under one budget', () => {
    const world = new World(['a']);
    world.app('web', ['a', 'a', 'a']);
    world.add(['a']);
    assert.deepEqual(world.start(), ['a']);
  });

  test('pods that need no allowance, or whose namespace is not protected, make no rivals', () => {
    const cases = [
      [{}, { phase: 'Pending', ready: false }],
      [{}, { ready: false }],
      [{}, { kind: 'DaemonSet' }],
      [{ drain: { protectedNamespaces: false } }, {}],
    ];
    for (const [settings, pod] of cases) {
      const world = new World(['a', 'b', 'spare'], { ...slots(2), ...settings });
      world.app('web', ['a']);
      world.pod('web', 'b', pod);
      world.add(['a', 'b']);
      assert.deepEqual(world.start(), ['a', 'b'], JSON.stringify([settings, pod]));
    }
  });

  test('a node under a closed budget goes after the others, and is probed when a slot is spare', () => {
    const world = new World(['closed', 'open']);
    world.app('web', ['closed'], { allowed: 0 });
    world.add(['closed'], { priority: 1 });
    world.add(['open']);
    assert.deepEqual(world.start(), ['open']);
    assert.equal(world.waits('closed')[0], 'DisruptionBudget shop/web');
    world.finish('open');
    assert.deepEqual(world.start(), ['closed']);
  });

  test("a budget whose pod has nowhere to go until the queue's own node is back is waited for, not probed", () => {
    const world = new World(['a', 'b'], { limits: { maxConcurrent: 2, keepRoom: false } });
    world.app('web', ['a', 'b']);
    world.add(['a', 'b']);
    world.start();
    world.runCommand('a');
    world.pod('web', undefined, { phase: 'Pending', ready: false });
    world.budget('web', { allowed: 0, healthy: 3 });
    assert.deepEqual(world.start(), []);
    assert.deepEqual(world.waits('b'), ['SharedBudget shop/web']);
  });

  test('a node that competes with every other in turn is passed over only so often', () => {
    const rivals = Array.from({ length: 30 }, (_, i) => `r${i}`);
    const world = new World(['victim', ...rivals], slots(2));
    rivals.forEach((name, i) => world.pod(i % 2 ? 'odd' : 'even', name));
    world.app('odd', ['victim']);
    world.app('even', ['victim']);
    world.add([rivals[0], 'victim', ...rivals.slice(1)]);
    const order = [];
    // One node ends at a time, so the victim never finds both budgets free unless they are kept for it.
    for (let done = 0; !order.includes('victim'); done++) {
      order.push(...world.start());
      world.finish(order[done]);
    }
    assert.equal(order.indexOf('victim'), 1 + MAX_PASSED_OVER);
  });

  test('a node of lower priority does not take a budget that one of higher priority waits for', () => {
    const world = new World(['first', 'urgent', 'rival', 'apart'], slots(4));
    world.app('web', ['first', 'urgent']);
    world.app('db', ['urgent', 'rival']);
    world.add(['first', 'rival', 'apart']);
    world.decide({ starts: world.select().starts.slice(0, 1) });
    world.add(['urgent'], { priority: 1 });
    assert.deepEqual(world.start(), ['apart']);
  });
});

test('groups limit nodes per rack, and racks at once', () => {
  const inRack = (rack) => ({ labels: { rack } });
  const nodes = {
    a1: inRack('a'),
    b1: inRack('b'),
    c1: inRack('c'),
    a2: inRack('a'),
    a3: inRack('a'),
    bare: {},
  };
  const world = new World(nodes, slots(9, { groups: [{ label: 'rack', maxConcurrent: 2, maxGroups: 2 }] }));
  world.add(Object.keys(nodes));
  assert.deepEqual(world.start(), ['a1', 'b1', 'a2']);
  assert.deepEqual(
    [world.waits('a3'), world.waits('c1'), world.waits('bare')],
    [['Group rack=a'], ['Group rack'], ['Group rack']],
  );
});

test('each model has its own canary, and goes on when that has passed', () => {
  const of = (model) => ({ labels: { model } });
  const nodes = { x1: of('x'), x2: of('x'), y1: of('y'), y2: of('y') };
  const world = new World(nodes, { ...slots(4), canary: { per: 'model' } });
  world.add(Object.keys(nodes));
  assert.deepEqual(world.start(), ['x1', 'y1']);
  world.finish('x1');
  assert.deepEqual(world.waits('x2'), ['Canary x1']);
  world.decide({ watches: [{ index: world.entry('x1').index, verdict: 'passed' }] });
  assert.deepEqual(world.start(), ['x2']);
});

test('a group and a budget that are taken in turn do not keep a node of higher priority waiting', () => {
  const world = new World([], slots(3, { groups: [{ label: 'rack', maxConcurrent: 1 }] }));
  const names = ['a0', 'b0', 'a1', 'b1', 'a2', 'b2', 'a3', 'b3'];
  for (const name of names) world.node(name, { labels: { rack: name[0] } });
  world.node('urgent', { labels: { rack: 'a' } });
  world.app('web', ['b0', 'b1', 'b2', 'b3', 'urgent']);
  world.add(names);
  assert.deepEqual(world.start(), ['a0', 'b0']);
  world.add(['urgent'], { priority: 1 });
  world.finish('a0');
  assert.deepEqual(world.start(), []);
  assert.deepEqual(world.waits('a1'), ['Turn urgent']);
  world.finish('b0');
  assert.deepEqual(world.start(), ['urgent']);
});

for (const [maxGroups, started] of [
  [3, ['a1', 'b1', 'c1']],
  [2, ['a1', 'b1']],
]) {
  test(`a node that waits for its rack leaves other racks to a later request, up to ${maxGroups}`, () => {
    const world = new World([], slots(4, { groups: [{ label: 'rack', maxConcurrent: 1, maxGroups }] }));
    for (const name of ['a1', 'a2', 'b1', 'c1']) world.node(name, { labels: { rack: name[0] } });
    world.add(['a1', 'a2'], { priority: 1 });
    world.add(['b1', 'c1']);
    assert.deepEqual(world.start(), started);
  });
}

test('a later request that awaits its canary does not stop the steering of one whose canary has passed', () => {
  const world = new World(['a', 'b', 'c', 'late'], { canary: {} });
  world.add(['a', 'b', 'c']);
  world.start();
  assert.deepEqual(world.steered(), []);
  world.finish('a');
  world.decide({ watches: [{ index: world.entry('a').index, verdict: 'passed' }] });
  world.start();
  world.add(['late']);
  assert.deepEqual(world.steered(), ['c']);
});

for (const [hooks, steered] of [
  [{}, ['b']],
  [{ beforeDrain: ['true'] }, ['a', 'b']],
]) {
  test(`with the hooks ${JSON.stringify(hooks)}, pods keep off ${steered} until the first cordon`, () => {
    const world = new World(['a', 'b'], { hooks });
    world.add(['a', 'b']);
    world.start();
    assert.deepEqual(world.steered(), steered);
  });
}

test('an unreachable node is said to be worth queueing only if it is not queued', () => {
  const world = new World({ a: {}, b: { ready: false }, c: { ready: false } });
  const remedy = () => {
    const { blockers, queueBlockers } = world.select();
    const all = [...blockers.get(world.entry('a').index), ...queueBlockers];
    return all.find(({ kind }) => kind === 'Unreachable').remedy;
  };
  world.add(['a']);
  assert.match(remedy(), /Repair b, queue it for a reboot/);
  world.add(['b']);
  assert.match(remedy(), /It is queued already/);
});

test("the nodes that can run the queue's worker are not all started together", () => {
  const system = { labels: { pool: 'system' } };
  const world = new World({ s1: system, s2: system, w1: {} }, slots(3));
  world.workers = { self: world.pod('rebootq', 's1'), placement: { nodeSelector: system.labels } };
  world.add(['s1', 's2', 'w1']);
  assert.deepEqual(world.start(), ['s1', 'w1']);
  assert.deepEqual(world.waits('s2'), ['Turn s2']);
  world.finish('s1');
  assert.deepEqual(world.start(), ['s2']);
});
