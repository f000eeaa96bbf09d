import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { forecast } from '../../../dist/policy/forecast/forecast.js';
import { RoomSurvey } from '../../../dist/policy/room/survey.js';
import { roomWarnings, shortageBlockers } from '../../../dist/policy/room/words.js';
import { MAX_PASSED_OVER } from '../../../dist/policy/selection/passed-over.js';
import {
  addNode,
  apart,
  claim,
  cpu,
  HOST,
  inProgress,
  onlyIn,
  PENDING,
  run,
  spread,
  worldOf,
  ZONE,
} from './rooms.js';

const pool = (name) => ({ labels: { pool: name } });
const inPool = (name) => ({ nodeSelector: { pool: name } });
const started = (world, nodes) => (world.add([...nodes]), world.start().join(''));
const messageOf = (world, node) => world.select().blockers.get(world.entry(node).index)[0].message;
const ask = (world, node, question) => question(world.cluster.nodes.get(node), new RoomSurvey(world.input));

/** Node a is draining its one pod, and b is queued with one. Node z has room for `room`. */
function draining(room, options) {
  const world = worldOf({ a: 1, b: 1, z: room });
  const pod = world.pod('web', 'a', options);
  world.pod('api', 'b');
  world.now += 10_000;
  assert.equal(started(world, 'a'), 'a');
  addNode(world, 'a', { pods: 1, ...inProgress });
  world.add(['b']);
  const evict = () => world.cluster.setPod({ ...pod, terminatingSince: world.now });
  return { world, pod, evict };
}

describe('pods that fit', () => {
  test('as many nodes start as leave room, and the next when one is back', () => {
    const world = worldOf({ a: 2, b: 2, c: 2, z: 5 });
    run(world, 'web', 'aabbcc');
    assert.equal(started(world, 'abc'), 'ab');
    assert.deepEqual(world.waits('c'), ['Room shop/web']);
    world.finish('a');
    assert.deepEqual(world.start(), ['c']);
  });

  test('keepRoom: false starts them all', () => {
    const world = worldOf({ a: 2, b: 2, c: 2, z: 5 }, { keepRoom: false });
    run(world, 'web', 'aabbcc');
    assert.equal(started(world, 'abc'), 'abc');
  });

  test('8 of 24 nodes with 112 pods and room for 7 each go at once, in the queue and in a forecast', () => {
    const names = Array.from({ length: 24 }, (_, i) => `w${i}`);
    const world = worldOf(Object.fromEntries(names.map((name) => [name, 7])));
    for (let i = 0; i < 112; i++) world.pod(`app${i % 47}`, names[i % 24]);
    world.add(names);
    const rounds = forecast(world.input, world.queue.meta, world.input.open, []);
    let round = rounds.next();
    while (!round.done) round = rounds.next();
    assert.deepEqual(
      round.value.nodes.map(({ wave }) => wave),
      names.map((_, i) => 1 + Math.floor(i / 8)),
    );
    assert.equal(world.start().length, 8);
  });

  test('an empty node waits if it is the only place for the pods of a drain', () => {
    const world = worldOf({ a: {}, b: {} });
    run(world, 'web', 'a');
    assert.equal(started(world, 'ab'), 'a');
    assert.match(messageOf(world, 'b'), /the pods of shop\/web, from a node in progress, need the room/);
  });

  for (const [title, spec, needed] of [
    ['plain pods', {}, 1],
    ['pods that keep apart', apart('web'), 6],
    ['pods that are spread over nodes', spread('web', HOST), 6],
  ]) {
    test(`in a cluster with plenty of room, nodes start until ${title} need the rest`, () => {
      const spare = Array.from({ length: 60 }, (_, i) => `s${i}`);
      const world = worldOf({ a: {}, ...Object.fromEntries(spare.map((name) => [name, {}])) });
      run(world, 'web', 'aaaaaa', spec);
      world.add(['a', ...spare]);
      assert.equal(world.start().length, 61 - needed);
    });
  }

  test('plenty of room in other zones does not help pods that are spread over a full one', () => {
    const roomy = Array.from({ length: 60 }, (_, i) => [`s${i}`, { zone: 'y' }]);
    const world = worldOf({ a: { zone: 'x' }, b: { zone: 'x' }, ...Object.fromEntries(roomy) });
    run(world, 'web', ['a', 's0'], spread('web', ZONE));
    assert.equal(started(world, ['a', 'b', 's1']), 'as1');
  });

  test('a small pod that could take the only place of a large one keeps their nodes apart', () => {
    const world = worldOf({ a: { cpu: 3 }, b: { cpu: 1 }, y: { cpu: 3 }, z: { cpu: 1 } });
    run(world, 'large', 'a', cpu(3));
    run(world, 'small', 'b', cpu(1));
    assert.equal(started(world, 'ab'), 'a');
  });

  test('one large pod among many small ones does not make them all count as large', () => {
    const world = worldOf({ a: { cpu: 9 }, b: { cpu: 9 }, x: { cpu: 9 }, y: { cpu: 9 }, z: { cpu: 9 } });
    run(world, 'large', 'a', cpu(6));
    run(world, 'small', 'b'.repeat(60), cpu('100m'));
    assert.equal(started(world, 'ab'), 'ab');
  });

  test('pods that nothing recreates, that stay or that have negative priority need no room', () => {
    for (const options of [
      { metadata: { ownerReferences: [] } },
      { kind: 'DaemonSet' },
      { spec: { priority: -1 } },
    ]) {
      const world = worldOf({ a: 1, b: 1, z: 1 });
      run(world, 'web', 'a');
      world.pod('other', 'b', options);
      assert.equal(started(world, 'ab'), 'ab', JSON.stringify(options));
    }
  });

  test('another Pending pod counts only if it fits somewhere', () => {
    for (const [spec, starts] of [
      [{}, 'a'],
      [cpu(999), 'ab'],
      [{ schedulingGates: [{ name: 'g' }] }, 'ab'],
    ]) {
      const world = worldOf({ a: 1, b: 1, z: 2 });
      run(world, 'web', 'ab');
      world.pod('batch', undefined, { ...PENDING, spec });
      world.now += 10_000;
      assert.equal(started(world, 'ab'), starts, JSON.stringify(spec));
    }
  });

  test('a node that waits for room is passed over only so often', () => {
    const small = Array.from({ length: 30 }, (_, i) => `s${i}`);
    const world = worldOf(
      { big: 2, z: 2, ...Object.fromEntries(small.map((name) => [name, 1])) },
      { maxConcurrent: 2 },
    );
    run(world, 'web', ['big', 'big', ...small]);
    world.add([small[0], 'big', ...small.slice(1)]);
    const order = [];
    for (let done = 0; !order.includes('big'); done++) {
      order.push(...world.start());
      world.finish(order[done]);
    }
    assert.equal(order.indexOf('big'), 1 + MAX_PASSED_OVER);
  });

  test('no node waits for the room of one that is overdue', () => {
    const { world, evict } = draining(1);
    evict();
    world.runCommand('a');
    world.pod('web', undefined, PENDING);
    assert.deepEqual(world.start(), []);
    world.report('a', { overdue: 'timeout' });
    world.queue.meta.halts = [];
    assert.deepEqual(world.start(), ['b']);
  });
});

describe('an evicted pod counts exactly once', () => {
  const surge = (world, pod) => world.cluster.setPod({ ...pod, surge: { since: world.now } });
  const STEPS = {
    evicted: ({ evict }) => evict(),
    gone: ({ world, pod }) => world.cluster.removePod(pod.key),
    surged: ({ world, pod }) => surge(world, pod),
    replaced: ({ world }) => world.pod('web', undefined, PENDING),
    placed: ({ world }) => world.pod('web', 'z'),
  };
  for (const story of [
    '',
    'evicted',
    'evicted gone',
    'evicted replaced',
    'evicted gone replaced',
    'evicted placed',
    'surged',
    'surged replaced',
    'surged placed',
  ]) {
    test(`when it is: ${story || 'still to be evicted'}`, () => {
      for (const [room, starts] of [
        [1, []],
        [2, ['b']],
      ]) {
        const scene = draining(room);
        for (const step of story.split(' ').filter(Boolean)) STEPS[step](scene);
        assert.deepEqual(scene.world.start(), starts, `with room for ${room}`);
      }
    });
  }

  test("a StatefulSet's new pod of another name is not its replacement", () => {
    const { world, evict } = draining(2, { kind: 'StatefulSet' });
    evict();
    world.pod('web', 'z', { kind: 'StatefulSet' });
    assert.deepEqual(world.start(), []);
  });
});

describe('pods that would not fit even with every node back', () => {
  test('their nodes go one at a time if the pods could use a common node', () => {
    const world = worldOf({ a: pool('x'), b: pool('x'), c: pool('y') });
    run(world, 'web', 'ab', { ...inPool('x'), ...apart('web') });
    run(world, 'db', 'c', inPool('y'));
    assert.equal(started(world, 'abc'), 'ac');
    assert.equal(world.waits('b')[0].split(' ')[0], 'Room');
  });

  test('in a full cluster the blocker names limits.keepRoom', () => {
    const world = worldOf({ a: 1, b: 1 });
    run(world, 'web', 'ab');
    assert.equal(started(world, 'ab'), 'a');
    assert.deepEqual(world.waits('b'), ['Room limits.keepRoom']);
  });

  test('a node waits for one in progress that will have room once it is drained', () => {
    const world = worldOf({ a: { ...pool('x'), pods: 1 }, b: pool('x'), z: {} });
    run(world, 'web', 'a');
    run(world, 'db', 'b', inPool('x'));
    assert.equal(started(world, 'ab'), 'a');
    assert.deepEqual(world.waits('b'), ['Room shop/db']);
  });

  test('a node waits for the room that most of its pods would get', () => {
    const world = worldOf({ a: 2, b: 3 });
    run(world, 'web', 'bbb');
    assert.equal(started(world, 'ab'), 'a');
    assert.deepEqual(world.waits('b'), ['Room shop/web']);
  });

  test('a drain whose pods only partly fit keeps the nodes that could take some', () => {
    const world = worldOf({ a: 10, b: 3, c: 3, d: 3, tiny: { cpu: 1 } });
    run(world, 'web', 'a'.repeat(10), cpu(2));
    assert.equal(started(world, [...'abcd', 'tiny']), 'atiny');
    assert.deepEqual(world.waits('b'), ['Room shop/web']);
    world.finish('a');
    assert.deepEqual(world.start(), [...'bcd']);
  });

  test('a drain does not keep a node that skew closes to its pods', () => {
    const world = worldOf({ a: { zone: 'x' }, b: { zone: 'y' }, c: { zone: 'y' } });
    run(world, 'web', 'ab', spread('web', ZONE));
    assert.equal(started(world, 'ac'), 'ac');
  });

  test('nodes with local volumes go together, once the volumes have been read', () => {
    const world = worldOf({ a: {}, b: {} });
    for (const node of 'ab') run(world, 'db', node, claim(node));
    assert.equal(started(world, 'ab'), 'a');
    for (const node of 'ba') {
      assert.match(messageOf(world, 'b'), /yet to read which nodes the volumes of shop\/db allow/);
      world.cluster.claims.set(`shop/${node}`, onlyIn(HOST, node));
    }
    assert.deepEqual(world.start(), ['b']);
  });

  test('the warning names the pods left over, and a useful node that someone else has cordoned', () => {
    const world = worldOf({
      a: pool('x'),
      b: { ...pool('x'), pods: 1, ...inProgress },
      c: { ...pool('x'), cordoned: true },
      d: { cordoned: true },
    });
    run(world, 'web', 'aaa', inPool('x'));
    const [{ kind, message, remedy }, ...more] = ask(world, 'a', roomWarnings);
    assert.deepEqual([kind, more], ['NoRoom', []]);
    assert.match(message, /room for shop\/web-1, shop\/web-2 \(someone else has cordoned c\)/);
    assert.match(remedy, /^Uncordon c,/);
    addNode(world, 'c', pool('x'));
    assert.deepEqual(ask(world, 'a', roomWarnings), []);
  });
});

describe('a budget that is short of room', () => {
  function withRoom(room) {
    const world = worldOf({ a: pool('x'), y: { ...pool('x'), pods: room }, b: {}, c: {} });
    run(world, 'db', 'aaa', inPool('x'));
    world.budget('db', { allowed: 1 });
    return world;
  }
  const keysOf = (world, method) =>
    ask(world, 'a', (node, survey) => survey[method](node)).map((found) => (found.budget ?? found).key);

  test('is one that has more pods without a place than it lets be away', () => {
    assert.deepEqual(keysOf(withRoom(2), 'shortages'), []);
    assert.deepEqual(keysOf(withRoom(1), 'shortages'), ['shop/db']);
    const [{ message }] = ask(withRoom(1), 'a', shortageBlockers);
    assert.match(
      message,
      /^budget shop\/db lets 1 of its 3 pods here be away, and other nodes have room for only 1/,
    );
  });

  test('is not one whose pods fit if they leave first', () => {
    const world = withRoom(3);
    assert.deepEqual(keysOf(world, 'budgetsToDrainFirst'), []);
    run(world, 'web', 'aa', inPool('x'));
    assert.deepEqual(keysOf(world, 'shortages'), []);
    assert.deepEqual(keysOf(world, 'budgetsToDrainFirst'), ['shop/db']);
  });

  test('makes its node go last and alone', () => {
    const world = withRoom(1);
    assert.equal(started(world, 'ab'), 'b');
    assert.deepEqual(world.waits('a'), ['Room shop/db']);
    world.finish('b');
    assert.deepEqual(world.start(), ['a']);
    for (const { key } of world.cluster.podsOn('a')) world.cluster.removePod(key);
    assert.equal(started(world, 'c'), '');
    assert.deepEqual(world.waits('c'), ['Room a']);
  });
});

test('nodes with pods of an app whose room is unknown go one at a time, with a warning', () => {
  const world = worldOf({ a: {}, b: {}, c: {}, z: {} });
  run(world, 'train', 'ab', { schedulerName: 'volcano' });
  run(world, 'other', 'c', { schedulerName: 'volcano' });
  const [{ kind, message }] = ask(world, 'a', roomWarnings);
  assert.equal(kind, 'UnknownRoom');
  assert.match(message, /shop\/train-0 uses the scheduler volcano/);
  assert.equal(started(world, 'abc'), 'ac');
  world.cluster.removePod('shop/train-0');
  assert.deepEqual(world.waits('b'), ['Room shop/train']);
});

describe('pods whose room is unknown', () => {
  const devices = { resourceClaims: [{ name: 'gpu' }] };
  for (const [title, nodes, spec, starts] of [
    ['need room for their requests', { z: { cpu: 3 } }, { ...devices, ...cpu(2) }, 'a'],
    [
      'need a node that they select',
      { y: { ...pool('x'), pods: 1 }, z: {} },
      { ...devices, ...inPool('x') },
      'a',
    ],
    [
      'need a node whose taints they tolerate',
      { y: 1, z: { taints: [{ key: 'k', effect: 'NoSchedule' }] } },
      devices,
      'a',
    ],
    ['go together if they are of two apps and have room', { z: { cpu: 4 } }, { ...devices, ...cpu(2) }, 'ab'],
    ['are not judged if another scheduler places them', { z: 1 }, { schedulerName: 'volcano' }, 'ab'],
  ]) {
    test(title, () => {
      const world = worldOf({ a: { ...pool('x'), pods: 1 }, b: { ...pool('x'), pods: 1 }, ...nodes });
      run(world, 'train', 'a', spec);
      run(world, 'serve', 'b', spec);
      assert.equal(started(world, 'ab'), starts);
    });
  }

  test('go one node at a time within an app, however much room there is', () => {
    const world = worldOf({ a: {}, b: {}, z: {} });
    run(world, 'train', 'ab', devices);
    assert.equal(started(world, 'ab'), 'a');
  });
});
