import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SHAPES } from '../../../dist/bench/shapes.js';
import { RollingWorld } from './rolling-world.js';
import { World } from './world.js';

const inZone = (node) => ({ spec: { nodeSelector: { zone: node[0] } } });

/**
 * A node's zone is the first letter of its name, and it has one pod that must stay there. The nodes of `rivals` share a
 * budget too.
 */
function zones({ rivals = ['a1', 'b1', 'b2'], limits, drain, nodes = ['a1', 'b1', 'a2', 'b2', 'a3'] } = {}) {
  const labelled = Object.fromEntries(nodes.map((name) => [name, { labels: { zone: name[0] } }]));
  const world = new World(labelled, { limits: { maxConcurrent: 2, ...limits }, drain });
  for (const node of nodes) world.pod(`own-${node}`, node, inZone(node));
  world.app('db', rivals);
  return Object.assign(world, { addAll: (options) => world.add(nodes, options) });
}

test('a node whose pods would move twice leaves the slot to the first node of another zone, and says so', () => {
  const world = zones();
  world.addAll();
  assert.deepEqual(world.start(), ['a1']);
  assert.deepEqual(world.waits('a2'), ['Turn b1']);
  const [{ message }] = world.select().blockers.get(world.entry('a2').index);
  assert.equal(message, 'its pods would have to move twice until a1 is back, so b1 goes first');
});

test('that wait ends when the first node of its zone is back, though the other zone still cannot start', () => {
  const world = zones();
  world.addAll();
  world.start();
  world.runCommand('a1');
  world.pod('db', undefined, { ready: false, phase: 'Pending' });
  world.budget('db', { allowed: 0, healthy: 3 });
  assert.deepEqual(world.start(), []);
  world.finish('a1');
  assert.deepEqual(world.start(), ['a2', 'a3']);
});

test('a node that waits so is counted as passed over, and does not wait after the eighth time', () => {
  const world = zones({ rivals: ['a1', 'b1'] });
  world.addAll();
  assert.deepEqual(world.start(), ['a1', 'b2']);
  assert.equal(world.entry('a2').passedOver, 1);

  const often = zones();
  often.addAll();
  often.entry('a2').passedOver = 8;
  assert.deepEqual(often.start(), ['a1', 'a2']);
});

test('only one slot is kept for each zone', () => {
  const world = zones({ limits: { maxConcurrent: 3 } });
  world.addAll();
  assert.deepEqual(world.start(), ['a1', 'a2']);
});

for (const [when, options, prepare = (world) => world.addAll()] of [
  ['no budget has upset the order', { rivals: [], nodes: ['a1', 'a2', 'b1', 'b2', 'a3'] }],
  ['steering is off', { drain: { steerPods: false } }],
  ['a limit holds the other zone', { limits: { groups: [{ label: 'zone', maxGroups: 1 }] } }],
  ['it is urgent', {}, (world) => world.addAll({ urgent: true })],
  [
    'an entry of lower priority could take its slot',
    {},
    (world) => [world.add(['a1', 'b1', 'a2'], { priority: 1 }), world.add(['b2', 'a3'])],
  ],
  [
    'the other zone is of another request',
    {},
    (world) => [world.add(['a1', 'b1', 'b2']), world.add(['a2', 'a3'])],
  ],
  ['its zone has a node that is not queued', {}, (world) => world.add(['a1', 'b1', 'a2', 'b2'])],
  [
    'the nodes of the other zone are held',
    { rivals: ['a1', 'a4'], nodes: ['a1', 'a4', 'a2', 'b1', 'b2', 'a3'] },
    (world) => {
      const held = { labels: { zone: 'b' }, annotations: { 'rebootq/hold': 'repairs' } };
      for (const node of ['b1', 'b2']) world.node(node, held);
      world.addAll();
    },
  ],
]) {
  test(`a node does not wait for the first of its zone when ${when}`, () => {
    const world = zones(options);
    prepare(world);
    assert.deepEqual(world.start(), ['a1', 'a2']);
  });
}

test('in a roll-out of pods that must stay in their zones, only those on the first node of each zone move twice', () => {
  for (const seed of [2, 3, 8, 10]) {
    const world = new RollingWorld(SHAPES.tight, Array(12).fill(3), seed);
    world.roll();
    assert.equal(world.moves, 36 + 3 * 3, `seed ${seed}`);
  }
});

test('a node that is done counts even if it is full, so that a full cluster does not wait again and again', () => {
  const world = zones();
  world.node('a9', { labels: { zone: 'a' }, allocatable: { pods: '0' } });
  world.addAll();
  assert.deepEqual(world.start(), ['a1', 'a2']);
});
