import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SHAPES } from '../../../dist/bench/shapes.js';
import { RollingWorld } from './rolling-world.js';

test('a queue that has learned from one roll-out of a nearly full cluster forecasts the next within a tenth', () => {
  const shape = { ...SHAPES.reference, slots: '50%', bootMs: 10_000, podsFit: 7 };
  const apps = [...Array(15).fill(4), ...Array(20).fill(2), ...Array(12).fill(1)];
  const [first, next] = [2, 1].map((seed) => new RollingWorld(shape, apps, seed));
  first.roll();
  const { samples, handOvers } = first.queue.meta;
  Object.assign(next.queue.meta, { samples, handOvers });
  const { planned, took } = next.roll();
  assert.ok(Math.abs(planned / took - 1) <= 0.1, `it planned ${planned} s and took ${took} s`);
});
