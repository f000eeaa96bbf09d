import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { QueueReader } from '../../../dist/activities/queue/queue-reader.js';

const STILL = { runId: 'first', historyLength: 10, status: { name: 'RUNNING' }, raw: {} };

/** Whether each of these descriptions of the queue's workflow, in turn, makes a reader query it. */
async function queried(...runs) {
  let [queries, run] = [0];
  const query = async () => {
    if (run.fails) throw new Error('no worker answered');
    return { head: { epoch: 'e', rev: ++queries }, entries: [], complete: true, size: 0 };
  };
  const reader = new QueueReader({ query, describe: async () => run });
  const made = [];
  for (const changes of runs) {
    const before = queries;
    run = { ...STILL, ...changes };
    made.push(
      await reader.readIfChanged().then(
        () => queries > before,
        () => 'failed',
      ),
    );
  }
  return made;
}

describe('a reader that polls the queue', () => {
  const busy = { raw: { pendingWorkflowTask: {} } };
  const closed = { status: { name: 'TERMINATED' } };
  for (const [name, runs, expected] of [
    ['makes no query while the history stands still', [{}, {}, {}], [true, false, false]],
    ['queries when the history has grown', [{}, { historyLength: 14 }], [true, true]],
    ['queries a new run whose history is as long', [{}, { runId: 'second' }], [true, true]],
    ['queries as long as a task is pending', [{}, busy, busy], [true, true, true]],
    ['does not take a closed run for a still one', [closed, closed], [true, true]],
    ['tries again after a query has failed', [{ fails: true }, {}], ['failed', true]],
  ]) {
    test(name, async () => assert.deepEqual(await queried(...runs), expected));
  }
});
