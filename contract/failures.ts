import { WorkflowNotFoundError } from '@temporalio/common';
import { FAILURES } from './names.js';

/** An error and its causes. */
function* causes(error: unknown): Generator<Error> {
  for (let at = error; at instanceof Error; at = at.cause) yield at;
}

/** The failure of one of the queue's own types inside an error from Temporal's client, if there is one. */
export function queueFailure(error: unknown): { type: string; message: string } | undefined {
  const types: unknown[] = Object.values(FAILURES);
  for (const cause of causes(error)) {
    if ('type' in cause && types.includes(cause.type))
      return { type: String(cause.type), message: cause.message };
    // A failed query keeps only the message.
    if (cause.message.includes(REPLACED)) return { type: FAILURES.replaced, message: REPLACED };
  }
  return undefined;
}

/** Undefined if the workflow does not exist or, for a signal or a termination, has closed. */
export const unlessNotFound = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: Error) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)));

export const REPLACED = 'The queue was reset, and a worker is replacing it';

export const RAN_AHEAD =
  'A query ran this workflow ahead of its task. It is run again from its history and nothing is lost, so try again';

/** Whether a query failed for that reason. The next one will not. */
export const ranAhead = (error: unknown): boolean =>
  [...causes(error)].some(({ message }) => message.includes(RAN_AHEAD));

/** Makes a query, and makes it once more if it failed for that reason. */
export const againIfAhead = <T>(query: () => Promise<T>): Promise<T> =>
  query().catch((error: Error) => (ranAhead(error) ? query() : Promise.reject(error)));
