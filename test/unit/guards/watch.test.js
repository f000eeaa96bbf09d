import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judgeWatch } from '../../../dist/policy/selection/watch.js';

const [SECOND, MINUTE] = [1000, 60_000];
const wait = (until = Infinity) => ({ kind: 'wait', until });
const fell = (reason) => ({ kind: 'fell', reason });
const down = (readySince) => ({ ready: false, readySince });
const rebooted = (readySince) => ({ bootID: 'third', readySince });

/** The node came back at time 0, when `boot.watchFor` was 15 minutes. */
function judge({ node, now, canary, watchFor = 15 * MINUTE }) {
  const entry = { node: 'w1', since: 0, watch: { bootID: 'second', until: 15 * MINUTE, canary } };
  const seen = node && { ready: true, readySince: -SECOND, bootID: 'second', ...node };
  return judgeWatch(entry, seen, { now, settings: { boot: { watchFor }, canary: { soak: 30 * MINUTE } } });
}

for (const [title, situation, verdict] of [
  ['a healthy node needs no timer', { node: {}, now: MINUTE }, wait()],
  ['NotReady is given a moment', { node: down(MINUTE), now: 69 * SECOND }, wait(70 * SECOND)],
  [
    'NotReady for longer is a fall',
    { node: down(MINUTE), now: 70 * SECOND },
    fell('w1 went NotReady 1m after it came back'),
  ],
  ['a blip that is over is nothing', { node: { readySince: MINUTE }, now: 2 * MINUTE }, wait()],
  [
    'a fall in the watch counts though it is found later',
    { node: down(14 * MINUTE), now: 20 * MINUTE },
    fell('w1 went NotReady 14m after it came back'),
  ],
  ['a fall after the watch does not', { node: down(16 * MINUTE), now: 20 * MINUTE }, wait()],
  [
    'a new boot ID is a fall at once',
    { node: rebooted(MINUTE), now: MINUTE },
    fell('w1 rebooted unasked 1m after it came back'),
  ],
  ['a reboot after the watch is not', { node: rebooted(16 * MINUTE), now: 16 * MINUTE }, wait()],
  [
    'a reboot of unknown age counts if it is found in the watch',
    { node: rebooted(-SECOND), now: 2 * MINUTE },
    fell('w1 rebooted unasked 2m after it came back'),
  ],
  [
    'a reboot of unknown age does not if it is found days later',
    { node: rebooted(-SECOND), now: 5000 * MINUTE },
    wait(),
  ],
  ['a missing boot ID is no reboot', { node: { bootID: '' }, now: MINUTE }, wait()],
  ['a node that was removed is no fall', { node: undefined, now: MINUTE }, wait()],
  ['new settings turn the watch off', { node: down(MINUTE), now: 2 * MINUTE, watchFor: 0 }, wait()],
  [
    'a short watch has a shorter moment',
    { node: down(SECOND), now: SECOND, watchFor: 8 * SECOND },
    wait(3 * SECOND),
  ],
  ['a canary soaks', { node: {}, now: MINUTE, canary: '' }, wait(30 * MINUTE)],
  ['a canary passes', { node: {}, now: 30 * MINUTE, canary: '' }, { kind: 'passed' }],
  [
    "a blip starts a canary's soak again",
    { node: { readySince: MINUTE }, now: 30 * MINUTE, canary: '' },
    wait(31 * MINUTE),
  ],
  [
    'a canary is watched for all of its soak',
    { node: down(20 * MINUTE), now: 30 * MINUTE, canary: '', watchFor: 0 },
    fell('canary w1 went NotReady 20m after it came back'),
  ],
  [
    'a canary that was removed proves nothing',
    { node: undefined, now: 30 * MINUTE, canary: 'r650' },
    { kind: 'left' },
  ],
]) {
  test(title, () => assert.deepEqual(judge(situation), verdict));
}
