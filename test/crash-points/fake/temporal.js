import { msToTs } from '@temporalio/common';
import { outside, sleep } from './time.js';
import { STATUSES, WorkflowRun } from './workflow-run.js';

const GRPC = { INVALID_ARGUMENT: 3, NOT_FOUND: 5, ALREADY_EXISTS: 6 };
const REJECT_DUPLICATE = 3;
const UPDATE_COMPLETED = 3;

const refusal = (code, details) =>
  Object.assign(new Error(details), { code, details, metadata: { get: () => [] } });
const long = (number) => ({ toNumber: () => number });
const statusOf = (run) => STATUSES.indexOf(run.status) + 1;

function infoOf(run) {
  const { workflowId, runId, workflowType, taskQueue } = run.start;
  return {
    execution: { workflowId, runId },
    type: { name: workflowType },
    taskQueue,
    status: statusOf(run),
    historyLength: long(run.historyLength),
    startTime: msToTs(run.startedAt),
    closeTime: run.closedAt && msToTs(run.closedAt),
    memo: { fields: { ...run.memo } },
  };
}

/** Whether a run fits a visibility query. Each comparison becomes a 1 or a 0, and then the rest is worked out. */
function fits(run, query) {
  const { workflowId, workflowType, taskQueue } = run.start;
  const fields = {
    ...{
      WorkflowId: workflowId,
      WorkflowType: workflowType,
      TaskQueue: taskQueue,
      ExecutionStatus: run.status,
    },
    ...{ StartTime: run.startedAt, CloseTime: run.closedAt },
  };
  let rest = query.replace(
    /(\w+) (=|>=|IN|STARTS_WITH) (\([^)]*\)|'[^']*'|"[^"]*")/g,
    (_, field, operator, given) => {
      const values = [...given.matchAll(/['"]([^'"]*)['"]/g)].map(([, value]) => value);
      if (operator === '>=') return Number(fields[field] >= Date.parse(values[0]));
      return Number(
        operator === 'STARTS_WITH' ? fields[field].startsWith(values[0]) : values.includes(fields[field]),
      );
    },
  );
  const evaluate = (flat) => Number(flat.split(' OR ').some((terms) => !terms.includes('0')));
  if (/[^01() ]/.test(rest.replace(/AND|OR/g, '')))
    throw new Error(`The fake Temporal cannot read the query ${query}.`);
  while (rest.includes('(')) rest = rest.replace(/\(([^()]*)\)/, (_, flat) => evaluate(flat));
  return evaluate(rest) === 1;
}

/** A Temporal in memory, behind the SDK's real client. It has one task queue, and keeps no histories. */
export class Temporal {
  #runs = [];
  #worker;
  #waiting = [];

  /** Has `{ process, activities, log }` take the tasks from now on. */
  serve(worker) {
    this.#worker = worker;
    for (const resolve of this.#waiting.splice(0)) resolve(worker);
  }

  /** Resolves when a worker is alive. */
  worker() {
    return this.#worker?.process.alive ? this.#worker : new Promise((resolve) => this.#waiting.push(resolve));
  }

  find({ workflowId, runId }) {
    return this.#runs.findLast(
      ({ start }) => start.workflowId === workflowId && (!runId || start.runId === runId),
    );
  }

  begin(start) {
    // The SDK keeps its workflows by run ID, in one map for the whole process.
    const runId = `run-${Date.now()}-${this.#runs.length}`;
    const run = new WorkflowRun(this, { firstExecutionRunId: runId, ...start, runId });
    this.#runs.push(run);
    return run;
  }

  dispose() {
    return Promise.all(this.#runs.map((run) => run.dispose()));
  }

  /** What the SDK's client calls. The waits are the caller's, so one that has died sends nothing and hears nothing. */
  connection() {
    const call = (method) => async (request) => {
      await sleep(1);
      try {
        return await outside(() => method(request));
      } finally {
        await sleep(1);
      }
    };
    const pass = (_, work) => work();
    return {
      workflowService: Object.fromEntries(
        Object.entries(this.#service).map(([name, it]) => [name, call(it)]),
      ),
      ...{ withDeadline: pass, withAbortSignal: pass, withMetadata: pass },
      ...{ ensureConnected: async () => {}, close: async () => {} },
    };
  }

  #get(execution, { open = false } = {}) {
    const run = this.find(execution);
    if (!run || (open && run.status !== 'Running')) throw refusal(GRPC.NOT_FOUND, 'workflow not found');
    return run;
  }

  #list(query) {
    return this.#runs.filter((run) => fits(run, query)).reverse();
  }

  #service = {
    describeNamespace: () => ({}),
    describeTaskQueue: () => ({ pollers: [{ identity: 'worker', lastAccessTime: msToTs(Date.now()) }] }),
    deleteSchedule: () => Promise.reject(refusal(GRPC.NOT_FOUND, 'schedule not found')),
    startWorkflowExecution: ({ workflowId, workflowType, taskQueue, input, memo, workflowIdReusePolicy }) => {
      const last = this.find({ workflowId });
      if (last && (last.status === 'Running' || workflowIdReusePolicy === REJECT_DUPLICATE))
        throw refusal(GRPC.ALREADY_EXISTS, 'already started');
      const start = { workflowId, workflowType: workflowType.name, taskQueue: taskQueue.name };
      return { runId: this.begin({ ...start, input: input?.payloads, memo: memo?.fields }).start.runId };
    },
    signalWorkflowExecution: ({ workflowExecution, signalName, input }) =>
      this.#get(workflowExecution, { open: true }).signal(signalName, input?.payloads) ?? {},
    terminateWorkflowExecution: ({ workflowExecution }) =>
      this.#get(workflowExecution, { open: true }).close('Terminated') ?? {},
    queryWorkflow: async ({ execution, query, queryRejectCondition }) => {
      const run = this.#get(execution);
      if (queryRejectCondition > 1 && run.status !== 'Running')
        return { queryRejected: { status: statusOf(run) } };
      const { succeeded, failed } = await run.query(query.queryType, query.queryArgs?.payloads);
      if (failed) throw refusal(GRPC.INVALID_ARGUMENT, failed.message);
      return { queryResult: { payloads: [succeeded.response] } };
    },
    updateWorkflowExecution: async ({ workflowExecution, request: { meta, input } }) => {
      const run = this.#get(workflowExecution, { open: true });
      const { completed, rejected } = await run.update(meta.updateId, input.name, input.args?.payloads);
      return {
        stage: UPDATE_COMPLETED,
        updateRef: { workflowExecution: infoOf(run).execution, updateId: meta.updateId },
        outcome: rejected ? { failure: rejected } : { success: { payloads: [completed] } },
      };
    },
    describeWorkflowExecution: ({ execution }) => {
      const run = this.#get(execution);
      return { workflowExecutionInfo: infoOf(run), pendingActivities: run.pendingActivities };
    },
    listWorkflowExecutions: ({ query }) => ({ executions: this.#list(query).map(infoOf) }),
    countWorkflowExecutions: ({ query }) => ({ count: long(this.#list(query).length), groups: [] }),
    // A worker reads the first event, to see whether the run was reset.
    getWorkflowExecutionHistory: ({ execution }) => {
      const input = { payloads: this.#get(execution).start.input };
      return { history: { events: [{ workflowExecutionStartedEventAttributes: { input } }] } };
    },
  };
}
