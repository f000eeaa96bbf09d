import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ExplainClock } from '../../../dist/activities/queue/explain-clock.js';

test('blockers wait for the queue to be still, but not for ever', () => {
  const clock = new ExplainClock();
  clock.queueChanged(10_000);
  assert.equal(clock.nextAt, 10_300);
  for (let now = 10_100; now < 20_000; now += 100) clock.queueChanged(now);
  assert.equal(clock.nextAt, 13_000);
});

test('a costly explanation is followed by a rest that a change of the queue does not cut short', () => {
  const clock = new ExplainClock();
  clock.explained(10_000, 10_200);
  clock.queueChanged(10_300);
  assert.equal(clock.nextAt, 14_200);
});
