import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { QueryRejectedError, WorkflowNotFoundError } from '@temporalio/client';
import { queueFailure } from '../contract/failures.js';
import { changesQuery } from '../contract/messages.js';
import { FAILURES } from '../contract/names.js';
import type { PublicChanges, PublicEntry, PublicQueue } from '../contract/public-state.js';
import { QueueCache } from '../policy/queue/queue-cache.js';
import { roughDuration } from '../values/duration.js';
import { ConnectionError, NoWorkerError } from './errors.js';
import { inPresentShape, isFromFirstRelease } from './first-release.js';
import { GRPC, grpcStatus, ranOutOfTime } from './grpc-failure.js';
import type { Link } from './link.js';
import { noWorkerError, readPollers } from './workers.js';

export type PublicCache = QueueCache<PublicQueue, PublicEntry>;

/** The queue as a worker has just told it. */
export interface Reading {
  cache: PublicCache;
  /** The worker's clock. */
  now: number;
  /** Set if a worker of release 0.1.0 answered. */
  firstRelease?: boolean;
}

/** A reading, or why there is none for the moment. */
export type ReadingOrOutage = Reading | { interruption: ConnectionError | NoWorkerError };

/** Whether the queue is between two runs, or waits for a worker to take it up. */
export function isBetweenRuns(error: unknown): boolean {
  return (
    error instanceof QueryRejectedError ||
    error instanceof WorkflowNotFoundError ||
    queueFailure(error)?.type === FAILURES.replaced ||
    grpcStatus(error)?.code === GRPC.failedPrecondition
  );
}

const POLL = { soonest: 250, latest: 1000 };

/** Reads the running queue, asking only for what has changed since it last did. */
export class CacheReader {
  private readonly cache: PublicCache = new QueueCache();

  constructor(private readonly link: Link) {}

  /** The queue as it is now, after every signal that Temporal has accepted. Proves that a worker answers. */
  async read(signal?: AbortSignal): Promise<Reading> {
    const { link, cache } = this;
    const changes = await this.ask(
      () => link.workflow.query(changesQuery, cache.cursor, { allActions: true }),
      signal,
    );
    cache.apply(inPresentShape(changes));
    return { cache, now: changes.now, firstRelease: isFromFirstRelease(changes) };
  }

  /** Proves that a worker answers, and spares it the sending of what may be thousands of entries. */
  async ping(): Promise<Omit<Reading, 'cache'>> {
    const { workflow } = this.link;
    const changes = await this.ask(() => workflow.query(changesQuery, undefined, { withoutEntries: true }));
    return { now: changes.now, firstRelease: isFromFirstRelease(changes) };
  }

  private async ask(query: () => Promise<PublicChanges>, signal?: AbortSignal): Promise<PublicChanges> {
    const stop = new AbortController();
    signal?.throwIfAborted();
    using _listener = signal && addAbortListener(signal, () => stop.abort(signal.reason));
    const lookout = this.lookForWorkers(stop);
    try {
      return await this.link.persist(query, { signal: stop.signal, again: isBetweenRuns });
    } catch (error) {
      stop.signal.throwIfAborted();
      throw this.explain(error, await lookout);
    } finally {
      stop.abort();
    }
  }

  /** As `read`, but a missing worker is an answer. */
  async tryRead(): Promise<Reading | NoWorkerError> {
    try {
      return await this.read();
    } catch (error) {
      if (error instanceof NoWorkerError) return error;
      throw error;
    }
  }

  /** Reads again and again, through restarts of the worker or of Temporal, until `signal` aborts it. */
  async *follow(signal?: AbortSignal): AsyncGenerator<ReadingOrOutage, never> {
    let pause = POLL.soonest;
    let rev: number | undefined;
    for (;;) {
      await sleep(pause, undefined, { signal });
      const began = Date.now();
      const turn = await this.read(signal).catch((error: unknown) => {
        if (error instanceof ConnectionError || error instanceof NoWorkerError)
          return { interruption: error };
        throw error;
      });
      const moved = 'cache' in turn && turn.cache.meta.rev !== rev;
      if ('cache' in turn) rev = turn.cache.meta.rev;
      // An idle queue is asked less often, and so is a worker that is slow to answer.
      pause = Math.min(POLL.latest, moved ? Math.max(POLL.soonest, Date.now() - began) : pause * 1.2);
      yield turn;
    }
  }

  /** Stops a slow read if nothing polls for the queue's tasks. Tells whether Temporal itself answers. */
  private async lookForWorkers(stop: AbortController): Promise<boolean> {
    const { link } = this;
    const { signal } = stop;
    try {
      // Twice, because a worker that has just started or reconnected may not have polled yet.
      for (const pause of [400, 900]) {
        await sleep(pause, undefined, { signal });
        const timeout = Math.max(1000, link.requestTimeout - 1500);
        if ((await readPollers(link, { signal, timeout })).size > 0) return true;
      }
      stop.abort(noWorkerError(link, 'none is running'));
      return true;
    } catch {
      return false;
    }
  }

  private explain(error: unknown, temporalAnswers: boolean): unknown {
    const { link } = this;
    const status = grpcStatus(error);
    const silent = ranOutOfTime(error) && temporalAnswers;
    if (!silent && !isBetweenRuns(error)) return link.explain(error);
    const detail =
      status?.code === GRPC.failedPrecondition && !status.details.includes('no poller')
        ? ` (Temporal says: ${status.details})`
        : '';
    const finding = `one ran lately, but gave no answer in ${roughDuration(link.requestTimeout)}, so it has stopped or is overloaded${detail}`;
    return noWorkerError(link, finding, error);
  }
}
