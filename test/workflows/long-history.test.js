import assert from 'node:assert/strict';
import { behaviour } from './harness.js';

behaviour('a queue with a long history waits for a lull, and then continues as new', {}, async (q) => {
  const { runId } = await q.workflow().describe();
  const run = q.workflow().client.getHandle(q.workflow().workflowId, runId);
  while ((await run.describe()).historyLength <= 2000)
    await Promise.all(Array.from({ length: 100 }, () => q.workflow().signal('filler')));
  await q.until('the run has ended', async () => (await run.describe()).status.name === 'CONTINUED_AS_NEW');
  const { events } = await run.fetchHistory();
  assert.ok(events.slice(2000).some((event) => event.timerFiredEventAttributes));
});
