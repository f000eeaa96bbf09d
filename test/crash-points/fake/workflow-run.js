import { optionalTsToMs } from '@temporalio/common';
import { Activity } from './activity.js';
import { sleep } from './time.js';
import { createWorkflow } from './workflow-vm.js';

const TASK_MS = 5;
/** Temporal's numbers, from 1. */
export const STATUSES = ['Running', 'Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew'];

const rank = (job) => (job.initializeWorkflow ? 0 : job.signalWorkflow ? 1 : job.doUpdate ? 2 : 3);

/**
 * One run of a workflow. It stands still while there is no worker. Its state outlives a worker, which is what a
 * replay of its history comes to.
 */
export class WorkflowRun {
  status = 'Running';
  startedAt = Date.now();
  closedAt;
  historyLength = 0;
  #temporal;
  #workflow;
  #jobs = [];
  #queries = [];
  #updates = new Map();
  #activities = new Map();
  #timers = new Map();
  #busy = false;

  /** `start` has `workflowId`, `runId`, `firstExecutionRunId`, `workflowType`, `taskQueue`, `input` and `memo`. */
  constructor(temporal, start) {
    this.#temporal = temporal;
    this.start = start;
    this.memo = { ...start.memo };
    const { workflowId, workflowType, input } = start;
    this.#push({
      initializeWorkflow: { workflowId, workflowType, arguments: input, memo: { fields: start.memo } },
    });
  }

  get pendingActivities() {
    return [...this.#activities.values()].flatMap(({ pending }) => pending);
  }

  signal(signalName, input) {
    this.#push({ signalWorkflow: { signalName, input } });
  }

  /** Resolves to the workflow's `updateResponse`. */
  update(id, name, input) {
    if (!this.#updates.has(id)) {
      const update = {};
      update.answer = new Promise((resolve) => (update.resolve = resolve));
      this.#updates.set(id, update);
      this.#push({ doUpdate: { id, protocolInstanceId: id, name, input, runValidator: true } });
    }
    return this.#updates.get(id).answer;
  }

  /** Resolves to the workflow's `respondToQuery`, once it has handled all that came before. */
  query(queryType, args) {
    return new Promise((resolve) => {
      this.#queries.push({
        job: { queryWorkflow: { queryId: 'query', queryType, arguments: args } },
        resolve,
      });
      void this.#work();
    });
  }

  close(status) {
    Object.assign(this, { status, closedAt: Date.now() });
    this.#jobs = [];
    for (const activity of this.#activities.values()) activity.forget();
  }

  dispose() {
    return this.#workflow?.dispose();
  }

  #push(job) {
    if (this.status !== 'Running') return;
    this.#jobs.push(job);
    void this.#work();
  }

  async #work() {
    if (this.#busy) return;
    this.#busy = true;
    while (this.#jobs.length + this.#queries.length > 0) {
      await sleep(TASK_MS);
      await this.#temporal.worker();
      this.#workflow ??= await createWorkflow(this.start);
      const jobs = this.#jobs.splice(0).sort((a, b) => rank(a) - rank(b));
      const queries = this.#queries.splice(0);
      if (jobs.length > 0) {
        const commands = await this.#workflow.activate(jobs, (this.historyLength += jobs.length + 3));
        this.historyLength += commands.length;
        for (const command of commands) this.#carryOut(command);
      }
      for (const { job, resolve } of queries)
        resolve(
          (await this.#workflow.activate([job], this.historyLength)).find((it) => it.respondToQuery)
            .respondToQuery,
        );
    }
    this.#busy = false;
  }

  #carryOut(command) {
    const kind = Object.keys(command).find((key) => Object.hasOwn(this.#commands, key));
    if (!kind) throw new Error(`The fake Temporal does not know the command ${Object.keys(command)}.`);
    this.#commands[kind](command[kind]);
  }

  #commands = {
    scheduleActivity: (command) => {
      const { seq } = command;
      const resolve = (result) => this.#push({ resolveActivity: { seq, result } });
      this.#activities.set(
        seq,
        new Activity(this.#temporal, { ...command, workflowExecution: this.start }, resolve),
      );
    },
    requestCancelActivity: ({ seq }) => this.#activities.get(seq).cancel(),
    startTimer: ({ seq, startToFireTimeout }) => {
      const fire = () => this.#push({ fireTimer: { seq } });
      this.#timers.set(seq, setTimeout(fire, optionalTsToMs(startToFireTimeout)));
    },
    cancelTimer: ({ seq }) => clearTimeout(this.#timers.get(seq)),
    signalExternalWorkflowExecution: ({ seq, workflowExecution, signalName, args }) => {
      const target = this.#temporal.find(workflowExecution);
      target?.signal(signalName, args);
      const failure =
        target?.status === 'Running' ? undefined : { message: 'not found', applicationFailureInfo: {} };
      this.#push({ resolveSignalExternalWorkflow: { seq, failure } });
    },
    updateResponse: (response) =>
      response.accepted || this.#updates.get(response.protocolInstanceId).resolve(response),
    modifyWorkflowProperties: ({ upsertedMemo }) => Object.assign(this.memo, upsertedMemo.fields),
    upsertWorkflowSearchAttributes: () => {},
    setPatchMarker: () => {},
    completeWorkflowExecution: () => this.close('Completed'),
    failWorkflowExecution: ({ failure }) => {
      throw new Error(`The workflow ${this.start.workflowId} failed: ${failure.message}`);
    },
    continueAsNewWorkflowExecution: ({ arguments: input, memo }) => {
      const unhandled = this.#jobs.flatMap(({ signalWorkflow }) => signalWorkflow ?? []);
      this.close('ContinuedAsNew');
      const next = this.#temporal.begin({ ...this.start, input, memo: memo ?? this.memo });
      for (const signal of unhandled) next.signal(signal.signalName, signal.input);
    },
  };
}
