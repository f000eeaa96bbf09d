import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NoWorkerError } from '../../../dist/client/errors.js';
import { add } from '../../../dist/client/operations/add.js';
import { plan } from '../../../dist/client/operations/plan.js';
import { START, spec } from './queue-sample.js';

const grpcError = (code, details) => Object.assign(new Error(details), { code, details, metadata: {} });
const once = (request) => request();

/** Adds w1 to a queue that never answers the update, and that then holds what `entriesAfter` says. */
function addUnanswered(entriesAfter) {
  let request;
  const executeUpdate = async (_, { args }) => {
    request = args[0].request;
    throw grpcError(4, 'Deadline exceeded');
  };
  const read = async () => ({
    now: START,
    cache: { entries: new Map(request ? entriesAfter(request).entries() : []) },
  });
  return add(
    {
      link: { requestTimeout: 1000, persist: once, workflow: { executeUpdate } },
      reader: { read, ping: async () => ({ now: START }) },
    },
    'w1',
    {},
  );
}

test('an add whose answer was lost finds its entries in the queue', async () => {
  const { added } = await addUnanswered((request) => [spec(1, { request }), spec(2)]);
  assert.deepEqual(added, [{ index: 1, node: 'w1' }]);
});

test('an add that was never carried out says that nothing was queued', async () => {
  await assert.rejects(
    addUnanswered(() => [spec(1)]),
    /Nothing was queued/,
  );
});

test('an add that cannot be looked up says how to find out', async () => {
  const noWorker = () => {
    throw new NoWorkerError('none is running');
  };
  await assert.rejects(addUnanswered(noWorker), /all of the nodes were queued or none[^]*rebootq list --all/);
});

test('a slow forecast outlasts polls that are cut off or find the server busy', async () => {
  const failures = [
    grpcError(1, 'Call cancelled'),
    grpcError(8, 'Workflow is busy.'),
    grpcError(4, 'Deadline exceeded'),
  ];
  const result = async () => (failures.length > 0 ? Promise.reject(failures.pop()) : { finishesAt: START });
  const link = {
    queue: 'prod',
    call: once,
    persist: once,
    explain: (error) => error,
    temporal: { workflow: { start: async () => ({ result }) } },
  };
  assert.deepEqual(await plan({ link, reader: { ping: async () => ({}) } }, undefined, {}), {
    finishesAt: '2026-12-01T09:00:00Z',
    nextOpening: null,
  });
});
