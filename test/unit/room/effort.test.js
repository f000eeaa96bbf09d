import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Load } from '../../../dist/policy/room/load.js';
import { RoomSurvey } from '../../../dist/policy/room/survey.js';
import { Trial } from '../../../dist/policy/room/trial.js';
import { apart, cpu, near, port, run, worldOf, ZONE } from './rooms.js';

const namesOf = (count) => Array.from({ length: count }, (_, i) => `n${i}`);
const fleetOf = (count, limits, node) =>
  worldOf(
    Object.fromEntries(namesOf(count).map((name, i) => [name, { zone: `z${i % 3}`, ...node }])),
    limits,
  );
const BARE = { metadata: { ownerReferences: [] } };

/** How many nodes a second proof of the pod looks at, and what it pays. The first has filled the caches. */
function costOfProof(world, pod) {
  const survey = new RoomSurvey(world.input);
  const shape = survey.shapeOf(pod);
  const prove = (effort) => new Trial(survey.outlook([pod.node]), new Load([shape]), effort).prove(shape);
  prove();
  const seen = new Set();
  for (const node of survey.nodes.all) {
    const { labels } = node;
    Object.defineProperty(node, 'labels', { get: () => (seen.add(node), labels) });
  }
  const effort = { left: 1e6 };
  return { proved: Boolean(prove(effort)), seen: seen.size, paid: 1e6 - effort.left };
}

test('the proof for a pod that follows a few others looks only at their nodes', () => {
  const world = fleetOf(300, {}, { pods: 2 });
  run(world, 'cache', ['n1', 'n2']);
  const { proved, seen } = costOfProof(world, run(world, 'web', ['n0'], near('cache'))[0]);
  assert.ok(proved && seen <= 2, `${seen} nodes`);
});

test('a proof pays for the nodes that it passes over', () => {
  const world = fleetOf(300);
  run(world, 'db', ['n3', 'n4', 'n5']);
  const { proved, seen, paid } = costOfProof(world, run(world, 'web', ['n0'], apart('db', ZONE))[0]);
  assert.equal(proved, false);
  assert.ok(seen > 290 && paid > seen / 10, `${paid} for ${seen} nodes`);
});

for (const [title, specOf] of [
  ['follow others by zone', () => near('cache', ZONE)],
  ['follow their own app by zone', (i) => near(`app${i}`, ZONE)],
  ['follow an agent by host', () => near('agent')],
  ['keep out of a zone', () => apart('db', ZONE)],
  ['have host ports', (i) => port(9000 + i)],
]) {
  test(`with plenty of room, pods that ${title} take little effort`, () => {
    const world = fleetOf(600, { maxConcurrent: 60 });
    for (const name of namesOf(600)) world.pod('agent', name, { kind: 'DaemonSet' });
    run(world, 'cache', ['n598', 'n599']);
    run(world, 'db', ['n597']);
    for (let i = 0; i < 300; i++) run(world, `app${i % 250}`, [`n${i % 60}`], specOf(i % 250));
    world.add(namesOf(60));
    const { starts, effort } = world.select(false);
    assert.equal(starts.length, 60);
    assert.ok(effort < 5000, `${effort}`);
  });
}

test('a node waits if it has the last pod that those of a drain follow, even one that needs no room', () => {
  const world = fleetOf(60);
  for (const name of ['n1', 'n2']) world.pod('cache', name, BARE);
  run(world, 'web', ['n0'], near('cache', ZONE));
  world.add(namesOf(4));
  assert.deepEqual(world.start(), ['n0', 'n1', 'n3']);
});

/** No node has room for a large pod, and it takes a look at them all to tell. */
function costlyFront(budget) {
  const world = fleetOf(5000, {}, { cpu: 1 });
  for (const [i, name] of namesOf(120).entries()) {
    world.pod('web', name);
    for (let pod = 0; pod < (i > 0 ? 3 : 0); pod++)
      world.pod(`large${i}`, name, { spec: cpu(2 + pod + i / 1000) });
  }
  if (budget) world.budget('web', { expected: 120 });
  world.add(namesOf(130));
  return world;
}

test('nodes that lose to a budget anyway leave the effort to those behind them', () => {
  const world = costlyFront(true);
  for (const explain of [false, true]) assert.equal(world.select(explain).starts.length, 11);
});

test('a node that is held for want of effort is not told that room is scarce', () => {
  const world = costlyFront(false);
  const [{ message, remedy }] = world.select().blockers.get(world.entry('n129').index);
  assert.match(message, /limit of work for one decision/);
  assert.equal(remedy, undefined);
});

test('the pods of a StatefulSet pay once for a look at each other', () => {
  const world = fleetOf(600, { maxConcurrent: 60 });
  for (const name of namesOf(300)) {
    const metadata = { labels: { app: 'db', 'statefulset.kubernetes.io/pod-name': `db-${name}` } };
    world.pod('db', name, { kind: 'StatefulSet', metadata, spec: apart('db') });
  }
  world.add(namesOf(60));
  const { starts, effort } = world.select(false);
  assert.equal(starts.length, 60);
  assert.ok(effort < 60_000, `${effort}`);
});

test('pods that ask for the same are told apart by a label that an anti-affinity names', () => {
  const world = fleetOf(3);
  run(world, 'picky', ['n1', 'n2'], apart('unwelcome'));
  for (const app of ['welcome', 'unwelcome']) run(world, app, ['n0']);
  const unplaced = new RoomSurvey(world.input).unplacedPods(world.cluster.nodes.get('n0'));
  assert.deepEqual(
    unplaced.map(({ labels }) => labels.app),
    ['unwelcome'],
  );
});
