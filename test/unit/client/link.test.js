import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, Connection } from '@temporalio/client';
import { Link } from '../../../dist/client/link.js';
import { RAN_AHEAD } from '../../../dist/contract/failures.js';

/** Makes a call that fails once with `error`. The connection is never opened. */
function failOnce(error) {
  const link = new Link(new Client({ connection: Connection.lazy() }), 'default', 60_000);
  const errors = [error];
  return link.persist(async () => {
    if (errors.length > 0) throw errors.pop();
    return 'the answer';
  });
}

test('a query that ran its workflow ahead of a task is made again', async () => {
  const error = new Error('Failed to query Workflow', { cause: new Error(`Error: ${RAN_AHEAD}`) });
  assert.equal(await failOnce(error), 'the answer');
});

test('a query that fails for another reason is not made again', async () => {
  await assert.rejects(failOnce(new Error('no such query')), /no such query/);
});
