import { defaultGrpcRetryOptions, type GrpcRetryOptions } from '@temporalio/client';

const usual = defaultGrpcRetryOptions({ maxIntervalMs: () => 1000 });

/**
 * Temporal holds one query for a workflow whose task is running, and refuses the others as if it were overloaded.
 * The task takes milliseconds, and the usual wait of a second would stall one step in ten.
 */
const busyWorkflow = defaultGrpcRetryOptions({
  initialIntervalMs: () => 15,
  maxIntervalMs: () => 1000,
  maxAttempts: 16,
});

const optionsFor = ({ details }: { details: string }): GrpcRetryOptions =>
  details.includes('query buffer is full') ? busyWorkflow : usual;

/** Which failed calls to Temporal are made again, and how soon. */
export const RETRIES: GrpcRetryOptions = {
  delayFunction: (attempt, status) => optionsFor(status).delayFunction(attempt, status),
  retryableDecider: (attempt, status) => optionsFor(status).retryableDecider(attempt, status),
};
