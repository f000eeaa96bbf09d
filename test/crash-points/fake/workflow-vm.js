// The built workflows in the SDK's own sandbox. These modules are not its public API, and no other file uses them.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { msToTs } from '@temporalio/common';
import { ReusableVMWorkflowCreator } from '@temporalio/worker/lib/workflow/reusable-vm';
import { globalHandlers } from '@temporalio/worker/lib/workflow/vm-shared';

const { native } = createRequire(import.meta.url)('@temporalio/core-bridge');
const BUNDLE = new URL('../../../dist/workflow-bundle.js', import.meta.url);

let loaded;

async function load() {
  const text = readFileSync(BUNDLE, 'utf8');
  const code = text.slice(0, text.lastIndexOf('//# sourceMappingURL'));
  const sourceMap = { version: 3, sources: [], names: [], mappings: '' };
  native.getTimeOfDay = () => BigInt(Date.now()) * 1_000_000n;
  const creator = await ReusableVMWorkflowCreator.create(
    { code, sourceMap, filename: 'workflow-bundle.js' },
    undefined,
    new Set(),
  );
  // They record the stack of every promise, which would be most of a run's cost.
  globalHandlers.uninstall();
  return creator;
}

/** Makes a workflow. Its `activate(jobs, historyLength)` gives the commands that the jobs lead to. */
export async function createWorkflow({ workflowId, runId, workflowType, taskQueue, firstExecutionRunId }) {
  const now = Date.now();
  const workflow = await (
    await loadWorkflows()
  ).createWorkflow({
    info: {
      ...{ workflowId, runId, workflowType, taskQueue, firstExecutionRunId, originalExecutionRunId: runId },
      ...{ namespace: 'default', attempt: 1, startTime: new Date(now), runStartTime: new Date(now) },
      unsafe: { now: Date.now, isReplaying: false },
    },
    randomnessSeed: [1],
    now,
    showStackTraceSources: false,
  });
  return {
    async activate(given, historyLength) {
      const jobs = given.map((job) => ({ ...job, variant: Object.keys(job)[0] }));
      const { successful, failed } = await workflow.activate({
        runId,
        timestamp: msToTs(Date.now()),
        jobs,
        historyLength,
      });
      if (failed)
        throw new Error(
          `A task of the workflow ${workflowId} failed: ${failed.failure.message}\n${failed.failure.stackTrace}`,
        );
      return successful.commands;
    },
    dispose: () => workflow.dispose(),
  };
}

export const loadWorkflows = () => (loaded ??= load());
