import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { test } from 'node:test';
import { ProgressSender } from '../../../dist/activities/entry/progress.js';
import { parseSettings } from '../../../dist/settings/load.js';

const stopping = { kind: 'Pod', object: 'shop/web-1', message: 'pod shop/web-1 is terminating' };
const budget = {
  kind: 'DisruptionBudget',
  object: 'shop/db',
  message: 'budget shop/db allows no disruption',
};

/** Returns a sender, and what moves the clock and gives the kinds of blocker in each report so far. */
function reporting({ mock }) {
  mock.timers.enable({ apis: ['setTimeout'] });
  const reports = [];
  const signal = async (_, { blockers }) => void reports.push(blockers.map(({ kind }) => kind).join());
  const context = {
    queue: 'q',
    settings: parseSettings({ reboot: { command: ['reboot'] } }),
    metricEvents: new EventEmitter(),
    temporal: { withDeadline: (_, call) => call(), workflow: { getHandle: () => ({ signal }) } },
  };
  const sender = new ProgressSender(context, { spec: { node: 'w1', action: 'reboot' } }, { info() {} });
  return [sender, (ms) => (mock.timers.tick(ms), reports)];
}

test('a drain reports pods that are stopping only if they take two seconds', (t) => {
  const [sender, after] = reporting(t);
  sender.set([stopping]);
  assert.deepEqual(after(1999), []);
  sender.set([stopping]);
  assert.deepEqual(after(1), ['Pod']);
});

test('any other wait is reported after half a second, though pods were stopping before', (t) => {
  const [sender, after] = reporting(t);
  sender.set([stopping]);
  after(100);
  sender.set([budget, stopping]);
  assert.deepEqual(after(500), ['DisruptionBudget,Pod']);
  assert.equal(after(5000).length, 1);
});

test("a wait that stops the drain's clock is reported after half a second", (t) => {
  const [sender, after] = reporting(t);
  sender.set([stopping], Date.now() + 60_000);
  assert.deepEqual(after(500), ['Pod']);
});
