import { asyncLocalStorage, Context } from '@temporalio/activity';
import {
  CancelledFailure,
  defaultFailureConverter,
  defaultPayloadConverter as converter,
  optionalTsToMs,
} from '@temporalio/common';
import { outside } from './time.js';

const CANCELLATION = ['TRY_CANCEL', 'WAIT_CANCELLATION_COMPLETED', 'ABANDON'];
const [SCHEDULED, STARTED, CANCEL_REQUESTED] = [1, 2, 3];
const DISPATCH_MS = 3;

/** One activity of a workflow, through all its tries. As in Temporal, only a timeout tells that its worker has died. */
export class Activity {
  #attempts = 0;
  /** The try whose result would count. */
  #current;
  #cancelRequested = false;
  #over = false;
  #resolved = false;
  #temporal;
  #command;
  #resolve;

  /** `command` is the workflow's `scheduleActivity` with its `workflowExecution`, and `resolve` gives the workflow the result. */
  constructor(temporal, command, resolve) {
    this.#temporal = temporal;
    this.#command = command;
    this.#resolve = resolve;
    this.#dispatch(DISPATCH_MS);
  }

  /** As a description of its workflow has it, unless it is over. */
  get pending() {
    const state = !this.#current ? SCHEDULED : this.#cancelRequested ? CANCEL_REQUESTED : STARTED;
    return this.#over ? [] : [{ activityId: this.#command.activityId, attempt: this.#attempts, state }];
  }

  cancel() {
    const type = CANCELLATION[this.#command.cancellationType ?? 0];
    if (type !== 'ABANDON') this.#cancelRequested = true;
    if (type !== 'ABANDON' && !this.#current) this.#end(this.#cancelled());
    else if (type !== 'WAIT_CANCELLATION_COMPLETED') this.#tell(this.#cancelled());
  }

  /** Its workflow has closed. */
  forget() {
    this.#over = this.#resolved = true;
    this.#current = undefined;
  }

  #dispatch(ms) {
    setTimeout(async () => {
      const worker = await this.#temporal.worker();
      if (!this.#over) this.#try(worker);
    }, ms);
  }

  #try({ process, activities, log }) {
    const {
      activityType,
      activityId,
      workflowExecution,
      arguments: payloads = [],
      heartbeatTimeout,
      startToCloseTimeout,
    } = this.#command;
    const stop = new AbortController();
    const own = (this.#current = { beatAt: Date.now() });
    const silence = optionalTsToMs(heartbeatTimeout) || Infinity;
    const limit = Date.now() + (optionalTsToMs(startToCloseTimeout) || Infinity);
    const watch = () => {
      if (this.#current !== own) return;
      const left = Math.min(own.beatAt + silence, limit) - Date.now();
      if (left > 0) setTimeout(watch, left);
      else this.#failed({ message: 'activity timeout', timeoutFailureInfo: { timeoutType: 4 } });
    };
    watch();

    const holder = {};
    const heartbeat = () => {
      own.beatAt = Date.now();
      const notFound = this.#current !== own;
      if (stop.signal.aborted || !(notFound || this.#cancelRequested)) return;
      holder.details = { notFound, cancelRequested: !notFound };
      setTimeout(() => stop.abort(new CancelledFailure(notFound ? 'NOT_FOUND' : 'CANCELLED')), DISPATCH_MS);
    };
    const info = {
      activityType,
      activityId,
      workflowExecution,
      attempt: ++this.#attempts,
      heartbeatTimeoutMs: optionalTsToMs(heartbeatTimeout),
    };
    const context = new Context(
      info,
      undefined,
      stop.signal,
      heartbeat,
      undefined,
      undefined,
      undefined,
      holder,
    );
    const report = (act) => setTimeout(() => this.#current === own && outside(act), DISPATCH_MS);
    const body = async () => {
      try {
        const result = await activities[activityType](...payloads.map((it) => converter.fromPayload(it)));
        const completed = { result: converter.toPayload(result) };
        report(() => this.#end({ completed }));
      } catch (error) {
        if (!stop.signal.aborted) log(`${activityType} failed: ${error.stack}`);
        report(() => this.#failed(defaultFailureConverter.errorToFailure(error, converter)));
      }
    };
    process.run(() => asyncLocalStorage.run(context, body));
  }

  #failed(cause) {
    this.#current = undefined;
    if (this.#cancelRequested)
      return this.#end(cause.canceledFailureInfo ? this.#cancelled() : { failed: this.#failure(cause) });
    const { initialInterval, maximumInterval, maximumAttempts } = this.#command.retryPolicy ?? {};
    if (cause.applicationFailureInfo?.nonRetryable || this.#attempts >= (maximumAttempts || Infinity))
      return this.#end({ failed: this.#failure(cause) });
    const wait = (optionalTsToMs(initialInterval) || 1000) * 2 ** (this.#attempts - 1);
    this.#dispatch(Math.min(wait, optionalTsToMs(maximumInterval) || Infinity));
  }

  #cancelled() {
    return { cancelled: this.#failure({ message: 'Activity cancelled', canceledFailureInfo: {} }) };
  }

  #failure(cause) {
    const activityFailureInfo = { activityType: { name: this.#command.activityType } };
    return { failure: { message: 'Activity task failed', activityFailureInfo, cause } };
  }

  #end(result) {
    this.#tell(result);
    this.forget();
  }

  #tell(result) {
    if (!this.#resolved) this.#resolve(result);
    this.#resolved = true;
  }
}
