import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Connection,
  QueryRejectedError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
} from '@temporalio/client';
import type { QueryDefinition } from '@temporalio/common';
import { ranAhead, unlessNotFound } from '../contract/failures.js';
import { queueWorkflowId } from '../contract/names.js';
import { clientOn } from './connection.js';
import { callError, isPassing, type Endpoint } from './grpc-failure.js';

export interface CallOptions {
  /** Milliseconds for all attempts together. */
  timeout?: number;
  signal?: AbortSignal;
  /** Which errors are worth another attempt, besides a busy or absent server. */
  again?: (error: unknown) => boolean;
}

const PAUSE = 200;

/** The line to one queue in Temporal. Every call through it has a deadline. */
export class Link {
  readonly temporal: Client;
  readonly endpoint: Endpoint;
  readonly workflow: WorkflowHandle;

  constructor(
    { connection, options }: Client,
    readonly queue: string,
    readonly requestTimeout: number,
  ) {
    // A closed run would answer queries too, with a state that its successor has moved on from.
    this.temporal = clientOn(connection, options.namespace, { queryRejectCondition: 'NOT_OPEN' });
    const address = connection instanceof Connection ? connection.options.address : 'its address';
    this.endpoint = { address, namespace: options.namespace };
    this.workflow = this.temporal.workflow.getHandle(queueWorkflowId(queue));
  }

  /** Makes a call that is safe to repeat. A failure is put in the operator's words. */
  async call<T>(request: () => Promise<T>, options?: CallOptions): Promise<T> {
    try {
      return await this.persist(request, options);
    } catch (error) {
      options?.signal?.throwIfAborted();
      throw this.explain(error);
    }
  }

  /** As `call`, but undefined if the workflow does not exist or, for a signal, has closed. */
  ifFound<T>(request: () => Promise<T>): Promise<T | undefined> {
    return this.call(() => unlessNotFound(request()));
  }

  /** Queries the queue. It asks again if the run closed under the query, as when it continues as new. */
  readonly query = <Result, Args extends unknown[]>(
    query: QueryDefinition<Result, Args>,
    ...args: Args
  ): Promise<Result> =>
    this.persist(() => this.workflow.query(query, ...args), {
      again: (error) => error instanceof QueryRejectedError,
    });

  readonly describe = (): Promise<WorkflowExecutionDescription> =>
    this.persist(() => this.workflow.describe());

  /** Sends a signal. False if no run was open to take it. */
  async send(signal: () => Promise<void>): Promise<boolean> {
    return (await this.ifFound(() => signal().then(() => true))) ?? false;
  }

  /** As `call`, but throws the last attempt's own error. */
  async persist<T>(request: () => Promise<T>, options: CallOptions = {}): Promise<T> {
    const { timeout = this.requestTimeout, signal, again } = options;
    const deadline = Date.now() + timeout;
    for (;;) {
      signal?.throwIfAborted();
      // The SDK never takes its listener off a signal, so each attempt gets one of its own.
      const attempt = new AbortController();
      using _listener = signal && addAbortListener(signal, () => attempt.abort());
      try {
        return await this.temporal.withAbortSignal(attempt.signal, () =>
          this.temporal.withDeadline(deadline, request),
        );
      } catch (error) {
        const passing = isPassing(error) || ranAhead(error) || again?.(error);
        if (!passing || Date.now() + 2 * PAUSE > deadline) throw error;
      }
      await sleep(PAUSE, undefined, { signal });
    }
  }

  /** An error from Temporal's client, in the operator's words. */
  explain(error: unknown): unknown {
    return callError(error, this.endpoint);
  }
}
