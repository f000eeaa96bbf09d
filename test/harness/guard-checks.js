import assert from 'node:assert/strict';

/** What the Temporal UI shows as the current details of a node's entry, or of the queue, without its escapes. */
export async function detailsOf(s, node) {
  const handle = (await s.temporalClient()).workflow.getHandle(s.workflowId(node));
  const { currentDetails } = await handle.query('__temporal_workflow_metadata');
  return currentDetails.replace(/\\(.)/g, '$1');
}

/**
 * Waits until `status` has a blocker of this kind and wording, and the UI shows it on the pages of `where`:
 * nodes' names, or `queue`. Returns the blocker.
 */
export async function untilNamed(s, kind, wording, ...where) {
  const fits = (blocker) => blocker.kind === kind && wording.test(blocker.message);
  const { blockers } = await s.until(
    `status has a blocker ${kind} ${wording}, and so has the UI for ${where}`,
    async () => {
      const status = await (await s.client()).status();
      assert.ok(status.blockers.some(fits), JSON.stringify(status));
      for (const page of where)
        assert.match(await detailsOf(s, page === 'queue' ? undefined : page), wording);
      return status;
    },
    { intervalMs: 600 },
  );
  return blockers.find(fits);
}

/** Waits for the lines under "Events" in `kubectl describe node` to match all of the patterns. */
export function untilEvents(s, node, ...patterns) {
  return s.until(
    `kubectl describes ${node} with ${patterns.join(', ')}`,
    async () => {
      const [, events] = (await s.run('kubectl', 'describe', 'node', node)).stdout.split(/^Events:/m);
      for (const pattern of patterns) assert.match(events, pattern);
      return events;
    },
    { intervalMs: 1000 },
  );
}
