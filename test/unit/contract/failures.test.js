import assert from 'node:assert/strict';
import { mock, test } from 'node:test';
import { againIfAhead, RAN_AHEAD } from '../../../dist/contract/failures.js';

for (const [name, message, times] of [
  ['ran its workflow ahead of a task is made once more', RAN_AHEAD, 2],
  ['fails for another reason is not made again', 'no such query', 1],
]) {
  test(`a worker's query that ${name}`, async () => {
    const query = mock.fn(() => Promise.reject(new Error(message)));
    await assert.rejects(againIfAhead(query), { message });
    assert.equal(query.mock.callCount(), times);
  });
}
