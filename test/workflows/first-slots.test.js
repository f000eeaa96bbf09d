import assert from 'node:assert/strict';
import { behaviour } from './harness.js';

behaviour(
  'the first node of a long request is started before the workflows of the others',
  {},
  async (q, w1) => {
    const others = Array.from({ length: 11 }, (_, i) => ({ name: `${w1.name}-other${i}` }));
    await q.add([w1, ...others]);
    await q.until('the last entry runs', () => q.workflow(others.at(-1)).query('record'));
    const { events } = await q.workflow().fetchHistory();
    const steps = events.flatMap(
      ({ activityTaskScheduledEventAttributes: activity, timerFiredEventAttributes }) => {
        if (timerFiredEventAttributes) return 'the head start ran out';
        if (activity?.activityType.name !== 'syncEntries') return [];
        return `${JSON.parse(Buffer.from(activity.input.payloads[0].data)).length} started`;
      },
    );
    assert.match(steps[0], /^(1 started|the head start ran out)$/);
    await q.queue.cancel(others.map(({ name }) => name));
  },
);
