import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forecast } from '../../../dist/policy/forecast/forecast.js';
import { RoomPace } from '../../../dist/policy/forecast/room-pace.js';
import { NodeSurvey } from '../../../dist/policy/selection/node-survey.js';
import { select } from '../../../dist/policy/selection/select.js';
import { dice, randomCluster } from '../room/random-clusters.js';
import { addNode, apart, cpu, worldOf } from '../room/rooms.js';
import { World } from './world.js';

const namesOf = (count) => Array.from({ length: count }, (_, i) => `n${i}`);

function planOf({ input }) {
  const steps = forecast(input, input.meta, input.open, []);
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

/** Starts what can start and lets it all finish, until the queue is empty. */
function wavesOf(world, start = () => world.start()) {
  const waves = [];
  for (let wave = start(); wave.length > 0; wave = start()) {
    waves.push(wave);
    for (const node of wave) world.runCommand(node);
    for (const node of wave) world.finish(node);
  }
  return waves;
}

test('a survey that is kept from round to round gives what a fresh one does', () => {
  for (let seed = 0; seed < 60; seed++) {
    const { nodes, pods } = randomCluster(seed, 'mixed');
    const world = worldOf({}, { maxConcurrent: 3 });
    for (const node of nodes) addNode(world, node.name, node);
    for (const { app, node, spec } of pods) world.pod(app, node, { spec });
    world.add(nodes.map(({ name }) => name));
    const survey = new NodeSurvey(world.input, []);
    wavesOf(world, () => {
      const kept = select(world.input, { explain: false, survey });
      assert.deepEqual({ ...kept, effort: 0 }, { ...world.select(false), effort: 0 }, `seed ${seed}`);
      return world.start();
    });
  }
});

const pools = ['r0', 'r1', 'r2', 'r3', 'r4', 'r5', 'r6', 'r7'].map((name) => ({
  name,
  selector: `rack=${name}`,
  maxConcurrent: 1,
}));

for (const [title, settings] of [
  ['groups', { limits: { maxConcurrent: 3, groups: [{ label: 'rack', maxConcurrent: 1 }] } }],
  ['pools', { limits: { maxConcurrent: 3 }, pools }],
])
  test(`with ${title}, a forecast that hands selection only the front of a long queue starts the nodes as the queue does`, () => {
    const roll = dice(3);
    const racks = namesOf(220).map((name, i) => [name, { labels: { rack: `r${Math.floor(i / 25)}` } }]);
    const world = new World(Object.fromEntries(racks), settings);
    world.add(namesOf(220).filter(() => roll(10) > 0));
    const planned = planOf(world).nodes.map(({ wave, node }) => `${wave} ${node}`);
    const real = wavesOf(world).flatMap((wave, i) => wave.map((node) => `${i + 1} ${node}`));
    assert.deepEqual(planned.sort(), real.sort());
  });

test('far down the queue, a node that shares a budget is not asked about room', () => {
  const world = worldOf(Object.fromEntries(namesOf(130).map((name) => [name, { cpu: 1 }])));
  for (const name of namesOf(130)) world.pod('web', name);
  for (const name of ['n90', 'n120']) world.pod('large', name, { spec: cpu(1) });
  for (const name of namesOf(130).slice(1)) world.pod('agent', name, { kind: 'DaemonSet', spec: cpu(0.1) });
  world.budget('web', { expected: 130 });
  world.add(namesOf(130));
  assert.deepEqual(world.waits('n90'), ['Room shop/large']);
  assert.deepEqual(world.waits('n120'), ['SharedBudget shop/web']);
  assert.deepEqual(world.start(), ['n0']);
});

test('a forecast that has spent its effort on room keeps to the nodes at once that room has allowed', () => {
  const { settings } = new World([], { limits: { maxConcurrent: 50 } });
  const round = (effort, kind) => ({ effort, queueBlockers: [], blockers: new Map([[1, [{ kind }]]]) });
  const [held, free] = [new RoomPace(settings, 5000), new RoomPace(settings, 5000)];
  held.note(round(1000, 'Room'), 4);
  held.note(round(1000, 'SharedBudget'), 30);
  assert.equal(held.settings, settings);
  held.note(round(1e7, 'Room'), 8);
  free.note(round(1e7, 'SharedBudget'), 8);
  assert.deepEqual(held.settings.limits, { ...settings.limits, keepRoom: false, maxConcurrent: 6 });
  assert.deepEqual(free.settings.limits, { ...settings.limits, keepRoom: false });
});

test('a forecast stops looking at room sooner if room has always let the slots fill, and says after how many nodes', () => {
  const { settings } = new World([], { limits: { maxConcurrent: 4 } });
  const full = { effort: 100_000, queueBlockers: [{ object: 'limits.maxConcurrent' }], blockers: new Map() };
  const [roomy, once, small] = [5000, 5000, 50].map((nodes) => new RoomPace(settings, nodes));
  once.note({ effort: 1, queueBlockers: [], blockers: new Map([[1, [{ kind: 'Room' }]]]) }, 1, 1);
  for (const pace of [roomy, once, small]) pace.note(full, 4, 12);
  assert.deepEqual([roomy.checkedFor, once.checkedFor, small.checkedFor], [12, undefined, undefined]);
  assert.deepEqual(roomy.settings.limits, { ...settings.limits, keepRoom: false });
});

test('a forecast in which room has held a node once in many rounds goes on with all its slots', () => {
  const pace = new RoomPace(new World([], { limits: { maxConcurrent: 4 } }).settings, 5000);
  const full = { effort: 1, queueBlockers: [{ object: 'limits.maxConcurrent' }], blockers: new Map() };
  pace.note({ effort: 1, queueBlockers: [], blockers: new Map([[1, [{ kind: 'Room' }]]]) }, 2, 2);
  for (const effort of [1, 1, 1, 1, 1e7]) pace.note({ ...full, effort }, 4, 10);
  assert.equal(pace.settings.limits.maxConcurrent, 4);
});

test('a forecast does not take a round that ran out of effort for all that room allows', () => {
  const pace = new RoomPace(new World([], { limits: { maxConcurrent: 50 } }).settings, 5000);
  const round = { effort: 100_001, queueBlockers: [], blockers: new Map([[1, [{ kind: 'Room' }]]]) };
  for (const inProgress of [10, 20, 30, 40]) pace.note({ ...round, cutShort: true }, inProgress);
  pace.note(round, 40);
  assert.equal(pace.settings.limits.maxConcurrent, 40);
});

test('the queue fills many slots over several decisions, and a forecast gives them one wave', () => {
  const world = new World(namesOf(160), { limits: { maxConcurrent: 150 } });
  world.add(namesOf(160));
  const planned = planOf(world)
    .nodes.filter(({ wave }) => wave === 1)
    .map(({ node }) => node);
  const decisions = [world.start(), world.start()];
  assert.equal(decisions[0].length, 100);
  assert.deepEqual(decisions.flat(), planned);
});

test('a forecast that has stopped checking plentiful room says so, and still keeps apart the nodes whose pods fit nowhere', () => {
  const world = worldOf(Object.fromEntries(namesOf(5000).map((name) => [name, {}])), { maxConcurrent: 4 });
  // Each pod has a rule of its own about a thousand others, which makes every round costly.
  for (const name of namesOf(1000)) world.pod('agent', name, { kind: 'DaemonSet' });
  for (const [i, name] of namesOf(200).entries())
    for (const size of [1, 2, 3])
      world.pod('web', name, { spec: { ...cpu(size + i / 1000), ...apart('agent') } });
  const tight = ['g1', 'g2', 'g3'];
  for (const name of tight) {
    addNode(world, name, { cpu: 1, labels: { gpu: 'yes' } });
    world.pod('train', name, { spec: { ...cpu(1), nodeSelector: { gpu: 'yes' } } });
  }
  world.add([...namesOf(200), ...tight]);
  const { nodes, roomCheckedFor } = planOf(world);
  assert.ok(roomCheckedFor < 200, `${roomCheckedFor}`);
  assert.deepEqual(
    nodes.slice(-3).map(({ wave }) => wave),
    [51, 52, 53],
  );
});
