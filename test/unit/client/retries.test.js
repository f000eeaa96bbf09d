import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RETRIES } from '../../../dist/client/retries.js';

const RESOURCE_EXHAUSTED = 8;

for (const [details, least, most] of [
  ['consistent query buffer is full, this may be caused by too many queries', 10, 50],
  ['namespace rate limit exceeded', 800, 1200],
]) {
  test(`a call refused with "${details}" is made again after ${least} to ${most} ms`, () => {
    const status = { code: RESOURCE_EXHAUSTED, details };
    const delay = RETRIES.delayFunction(1, status);
    assert.ok(least <= delay && delay <= most, `${delay} ms`);
    assert.deepEqual(
      [1, 99].map((attempt) => RETRIES.retryableDecider(attempt, status)),
      [true, false],
    );
  });
}
