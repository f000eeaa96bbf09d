import assert from 'node:assert/strict';
import { test } from 'node:test';
import { select } from '../../../dist/policy/selection/select.js';
import { runLoop } from '../selection/loop.js';
import { addNode, cpu, run, spread, worldOf, ZONE } from './rooms.js';

const NODES = Array.from({ length: 900 }, (_, i) => `n${i}`);
const isInFullZone = (i) => i % 3 === 2;
/** More than one decision can check. */
const SHORT = NODES.filter((_, i) => isInFullZone(i)).slice(0, 150);
const ROOMY = NODES.filter((_, i) => i % 3 === 0).slice(-12);

/** Each node has two pods of a budget, which must stay in their zone. The queue has these nodes and ten slots. */
function queueOf(queued) {
  const zones = NODES.map((name, i) => [name, { zone: `z${i % 3}`, cpu: isInFullZone(i) ? 2 : 16 }]);
  const world = worldOf(Object.fromEntries(zones), { maxConcurrent: 10 });
  addNode(world, 'cp', { zone: 'z0', labels: { 'node-role.kubernetes.io/control-plane': '' } });
  for (const [i, name] of NODES.entries()) {
    const app = `app${Math.floor(i / 3)}`;
    run(world, app, [name, name], { ...cpu(1), ...spread(app, ZONE) });
    if (i % 3 === 0) world.budget(app, { expected: 6 });
  }
  world.add(queued);
  return world;
}

const nodesOf = (world, { starts }) => starts.map(({ index }) => world.queue.entries.get(index).node);

test('nodes with room fill the slots, however many that are short of it stand ahead of them', async () => {
  const world = queueOf([...SHORT, ...ROOMY, 'cp']);
  const decision = await runLoop(world, () => assert.fail('the loop would wait with every slot free'));
  assert.deepEqual(nodesOf(world, decision), ROOMY.slice(0, 10));
});

test('a node that was never checked goes by itself, ahead of the control plane and of those known to be short', () => {
  const world = queueOf([...SHORT.slice(0, 2), 'cp', ...SHORT.slice(2)]);
  const selection = select(world.input, { explain: true });
  const messageOf = (node) => selection.blockers.get(world.entry(node).index)[0].message;
  const [started, ...others] = nodesOf(world, selection);
  const next = SHORT[SHORT.indexOf(started) + 1];
  assert.ok(SHORT.slice(2).includes(started), started);
  assert.deepEqual(others, []);
  assert.match(messageOf(SHORT[0]), /so the node is tried last and alone/);
  assert.match(messageOf(next), /limit of work.* goes when no other is in progress/);
});

test('a shortage is forgotten once the node has room or its entry has gone', () => {
  const world = queueOf(SHORT.slice(0, 2));
  world.shortages.set(99, { blockers: [], cost: 0 });
  world.select();
  assert.deepEqual([...world.shortages.keys()], [1, 2]);
  addNode(world, 'new', { zone: 'z2' });
  world.select();
  assert.equal(world.shortages.size, 0);
});

test('the queue says that it is still searching, and checks each known shortage again in its turn', () => {
  const world = queueOf(SHORT);
  assert.match(world.select().queueBlockers[0]?.message, /still looking/);
  world.select();
  const last = world.entry(SHORT.at(-1)).index;
  world.shortages.get(last).blockers = [{ message: 'out of date' }];
  const said = () => world.select().blockers.get(last)[0].message;
  assert.equal(said(), 'out of date');
  assert.ok(Array.from({ length: 6 }).some(() => said() !== 'out of date'));
});
