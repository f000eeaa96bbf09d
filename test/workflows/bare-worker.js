// A worker that runs only the built workflows, in a process that a test can kill. Its arguments are Temporal's address
// and the task queue.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: process.argv[3],
  workflowBundle: { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) },
  stickyQueueScheduleToStartTimeout: '4s',
});
process.send('ready');
await worker.run();
