import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { compression } from '../../dist/contract/compression.js';

const codePath = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));

let runtime;

/** Replays every history that the run left. One that cannot be replayed would not have survived a restart. */
export async function unreplayable({ s, client }) {
  runtime ??= Runtime.install({
    logger: new DefaultLogger('ERROR', () => {}),
    shutdownSignals: [],
    telemetryOptions: { logging: { forward: {} } },
  });
  const options = { workflowBundle: { codePath }, dataConverter: { payloadCodecs: [compression] } };
  const histories = client.workflow.list({ query: `TaskQueue = '${s.workflowId()}'` }).intoHistories();
  const failures = [];
  let replayed = 0;
  for await (const { workflowId, runId, error } of Worker.runReplayHistories(options, histories)) {
    replayed++;
    if (!error) continue;
    // The sandbox is removed with the run, and the history is the only evidence of the cause.
    const file = join(tmpdir(), `rebootq-unreplayable-${runId}.json`);
    writeFileSync(file, JSON.stringify(await client.workflow.getHandle(workflowId, runId).fetchHistory()));
    failures.push(`${workflowId}, whose history is in ${file}, cannot be replayed: ${error.message}`);
  }
  return { replayed, failures };
}
