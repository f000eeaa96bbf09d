import { WorkflowUpdateFailedError } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { queueFailure } from '../../contract/failures.js';
import { FAILURES } from '../../contract/names.js';
import { isBetweenRuns } from '../cache-reader.js';
import { InputError, messageOf, RebootqError } from '../errors.js';
import { tooNewError } from '../first-release.js';
import { isPassing, ranOutOfTime } from '../grpc-failure.js';
import type { Context } from './context.js';

/** How long past its deadline a request's answer is awaited. */
const GRACE = 2000;

/** Whether the run closed after it had accepted the update. */
const wasCutOff = (error: unknown): boolean =>
  error instanceof WorkflowUpdateFailedError &&
  error.cause instanceof ApplicationFailure &&
  error.cause.type === 'AcceptedUpdateCompletedWorkflow';

/** The queue's own refusal inside an error, as the client throws it. */
export function refusalIn(error: unknown): Error | undefined {
  const failure = queueFailure(error);
  if (failure?.type === FAILURES.input) return new InputError(failure.message, { cause: error });
  if (failure?.type === FAILURES.refused) return new RebootqError(failure.message, { cause: error });
  return undefined;
}

/**
 * Proves that a worker answers, then sends an update until the queue answers it, across changes of its run.
 * `send` gets the time, by the worker's clock, after which the queue must not carry it out.
 * Undefined means that no answer came by then, so that it may or may not have been carried out.
 * `feature` names what the request needs, if the first release does not have it.
 */
export async function update<Result>(
  { link, reader }: Context,
  send: (deadline: number) => Promise<Result>,
  feature?: string,
): Promise<Result | undefined> {
  const { now, firstRelease } = await reader.ping();
  if (feature && firstRelease) throw tooNewError(feature);
  const lifetime = Math.max(15_000, link.requestTimeout);
  const again = (error: unknown): boolean => isBetweenRuns(error) || wasCutOff(error);
  const lapsesAt = Date.now() + lifetime;
  try {
    return await link.persist(() => send(now + lifetime), { timeout: lifetime + GRACE, again });
  } catch (error) {
    const refusal = refusalIn(error);
    // A repeat that came too late is refused even if the first attempt was carried out.
    if (refusal) {
      if (refusal instanceof InputError || Date.now() < lapsesAt) throw refusal;
      return undefined;
    }
    if (again(error) || isPassing(error) || ranOutOfTime(error)) return undefined;
    if (!(error instanceof WorkflowUpdateFailedError)) throw link.explain(error);
    throw new RebootqError(`The queue failed the request: ${messageOf(error.cause)}`, { cause: error });
  }
}
