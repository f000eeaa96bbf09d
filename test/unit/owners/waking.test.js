import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runLoop } from '../selection/loop.js';
import { Annotated, january, UNTIL, WINDOW } from './annotated.js';

for (const annotations of [{ [UNTIL]: '2027-01-04T15:00Z' }, { [WINDOW]: '15:00-16:00' }]) {
  test(`with no change in the cluster, the decision loop starts a node at the time of ${Object.keys(annotations)}`, async (t) => {
    const world = new Annotated({ a: { annotations } });
    t.mock.method(Date, 'now', () => world.now);
    t.mock.method(performance, 'now', () => world.now - january('04T00:00'));
    // Nothing rings this wakeup, so each wait lasts for just as long as the loop asks.
    const wait = async (until) => {
      assert.ok(until < Infinity, 'the loop would sleep for ever');
      world.now += until - performance.now();
    };
    assert.equal((await runLoop(world, wait)).starts.length, 1);
    assert.equal(world.now, january('04T15:00'));
  });
}
