import assert from 'node:assert/strict';
import { behaviour } from './harness.js';

/** The heartbeat timeouts of the activities that the queue waits for, in seconds. */
async function timeouts(q) {
  const { events } = await q.workflow().fetchHistory();
  return events.flatMap(({ activityTaskScheduledEventAttributes: activity }) =>
    activity?.activityType.name === 'decideNext' ? Number(activity.heartbeatTimeout.seconds) : [],
  );
}

behaviour('an idle queue waits with rare heartbeats, until it has work again', {}, async (q, w1) => {
  q.idleAfter = 0;
  const wait = await q.until('the queue is idle', () => q.idleWait);
  assert.equal((await timeouts(q)).at(-1), 55);

  q.idleAfter = Infinity;
  await q.add(w1);
  await q.untilEntry(w1, 'rebooted');
  assert.equal((await timeouts(q)).at(-1), 5);
  // The wait's next regular heartbeat is further off than this tier's patience.
  await q.until('the idle wait has learned that it was cancelled', () => wait.aborted);
});

behaviour('an idle wait that loses its worker is made again with the short timeout first', {}, async (q) => {
  Object.assign(q, { idleAfter: 0, idleFailures: 1 });
  await q.until('the queue is idle for the second time', () => q.idleFailures < 0);
  assert.deepEqual((await timeouts(q)).slice(-3), [55, 5, 55]);
});

behaviour('the queue acts on what an audit finds, and on nothing malformed', {}, async (q, w1) => {
  await q.queue.pause();
  await q.add(w1);
  const { key, ticket } = await q.until('the entry runs', () => q.workflow(w1).query('record'));
  await q.workflow(w1).terminate();
  const finding = { index: ticket.index, key, kind: 'terminated' };
  await q.workflow().signal('auditFindings', [finding]);
  await q.workflow().signal('auditFindings', [{ ...finding, reason: 'it was terminated' }]);
  await q.workflow().signal('auditFindings', [{ ...finding, reason: 'a second worker saw it' }]);
  assert.equal((await q.untilEntry(w1, (entry) => entry.outcome === 'cancelled')).note, 'it was terminated');
});
