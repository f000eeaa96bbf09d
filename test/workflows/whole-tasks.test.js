import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { ranAhead } from '../../dist/contract/failures.js';
import { STATE_VERSION } from '../../dist/contract/stored-state.js';
import { newTimeline } from '../../dist/policy/queue/timeline.js';
import { until } from '../../dist/sandbox/until.js';
import { startTemporalServer } from '../../dist/worker/programs/temporal-server.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

const QUEUED = {
  spec: { request: 'r', index: 1, action: 'reboot', node: 'w1', addedAt: 0 },
  desired: { key: 'r/1/0', rev: 1, hasSlot: false, attempt: 0, retry: 0, failedAttempts: 0, blockers: [] },
  status: { key: 'r/1/0', index: 1, at: 0 },
  timeline: newTimeline(0),
};

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });

const directory = mkdtempSync(join(tmpdir(), 'rebootq-whole-tasks-'));
const server = await startTemporalServer({ dbFile: join(directory, 'temporal.db'), ui: false });
const connection = await Connection.connect({ address: server.address });
const workers = [];
after(async () => {
  for (const worker of workers) worker.kill('SIGKILL');
  await Promise.all([connection.close(), server.stop('SIGKILL')]);
  rmSync(directory, { recursive: true });
});

/** An entry on a task queue of its own, whose first task was run by the worker that `killFirst` ends. */
async function startEntry(taskQueue) {
  const startWorker = async () => {
    const worker = fork(pathOf('./bare-worker.js'), [server.address, taskQueue], { stdio: 'ignore' });
    workers.push(worker);
    await once(worker, 'message');
    return worker;
  };
  const first = await startWorker();
  const entry = await new Client({ connection }).workflow.start('rebootEntry', {
    workflowId: taskQueue,
    taskQueue,
    workflowTaskTimeout: '60s',
    args: [{ version: STATE_VERSION, queue: 'bare', state: QUEUED }],
  });
  await entry.query('record');
  const killFirst = () => (first.kill('SIGKILL'), once(first, 'exit'));
  const signal = () => entry.signal('cancel', 'malformed');
  const untilNoted = (signals) =>
    until(
      `${signals} signals are noted`,
      async () => (await entry.describe()).memo?.entry?.steps.length > signals,
    );
  const service = connection.workflowService;
  const forgetWorker = () =>
    service.resetStickyTaskQueue({ namespace: 'default', execution: { workflowId: taskQueue } });
  return { entry, service, startWorker, killFirst, forgetWorker, signal, untilNoted };
}

/** To be called after two signals. */
async function assertReplays({ entry, signal, untilNoted }) {
  await untilNoted(2);
  // A replay compares the commands of a task only if another task follows it.
  await signal();
  await untilNoted(3);
  const options = { workflowBundle: { codePath: pathOf('../../dist/workflow-bundle.js') } };
  await assert.doesNotReject(Worker.runReplayHistory(options, await entry.fetchHistory()));
}

describe('a query to a worker that has yet to run the workflow', { concurrency: true }, () => {
  test("leaves a history that replays, if it has overtaken a dead worker's task", async () => {
    const run = await startEntry('overtaken');
    await run.startWorker();
    await run.killFirst();
    // The query and then the signal's task each wait 4 s for the dead worker. Temporal shows neither wait, and the
    // second signal must fall between their ends.
    const answered = run.entry.query('record');
    await sleep(2000);
    await run.signal();
    await answered;
    await run.signal();
    await assertReplays(run);
  });

  test('leaves a history that replays, if a second one has left nothing new for the task', async () => {
    const run = await startEntry('twice');
    await run.startWorker();
    await run.killFirst();
    // As above, but the second query also ends its wait before the task does, and after the second signal.
    const first = run.entry.query('record');
    await sleep(1500);
    const second = run.entry.query('record').catch((error) => error);
    await sleep(1500);
    await run.signal();
    await first;
    await run.signal();
    const answer = await second;
    await assertReplays(run);
    assert.ok(
      !(answer instanceof Error) || ranAhead(answer),
      'it is answered, or a client knows to ask again',
    );
  });

  test('leaves a history that replays, if it has come during a task that was then lost', async () => {
    const run = await startEntry('lost');
    await run.killFirst();
    // While the query waits for the dead worker, the test takes the next task, as a worker that dies too.
    const answered = run.entry.query('record');
    await sleep(1000);
    await run.forgetWorker();
    await run.signal();
    const { taskToken } = await connection.withDeadline(Date.now() + 60_000, () =>
      run.service.pollWorkflowTaskQueue({ namespace: 'default', taskQueue: { name: 'lost' } }),
    );
    await run.startWorker();
    await answered;
    await run.signal();
    await run.service.respondWorkflowTaskFailed({ namespace: 'default', taskToken });
    await assertReplays(run);
  });

  for (const [signals, made] of [
    [0, 'no command'],
    [1, 'a command'],
  ])
    test(`fails no task, if the last one was completed and made ${made}`, async () => {
      const run = await startEntry(`calm-${signals}`);
      if (signals > 0) await run.signal().then(() => run.untilNoted(1));
      await run.killFirst();
      await run.forgetWorker();
      await run.startWorker();
      await run.entry.query('record');
      await run.signal();
      await run.untilNoted(signals + 1);
      const { events } = await run.entry.fetchHistory();
      assert.equal(events.filter((event) => event.workflowTaskFailedEventAttributes).length, 0);
    });
});
