import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ScheduleNotFoundError, type Client, type WorkflowHandle } from '@temporalio/client';
import {
  JANITOR_NAMES,
  JANITOR_WORKFLOW,
  janitorScheduleId,
  passSummary,
  type PassRequest,
  type PassResult,
} from '../contract/janitor.js';
import { taskQueueOf } from '../contract/names.js';
import type { Memory } from '../policy/janitors/memory.js';
import type { JanitorName } from '../policy/janitors/verdict.js';
import { nearest } from '../values/nearest.js';
import { CacheReader } from './cache-reader.js';
import { InputError, RebootqError } from './errors.js';
import { Link } from './link.js';
import type { Context } from './operations/context.js';
import { resolveRequestTimeout } from './queue-options.js';

export interface JanitorOptions {
  /** Report what would be done, and change nothing. */
  dryRun?: boolean;
  /** Milliseconds to wait for each answer. */
  requestTimeout?: number;
}

/** What a pass did. A failure on an object is among its outcomes, and is not thrown. */
export type JanitorResult = Omit<PassResult, 'memory'>;

type PassHandle = WorkflowHandle<() => Promise<PassResult>> & { firstExecutionRunId: string };

const LOOK_FOR_WORKER = 2000;

/** The janitor of that name, or an `InputError` that suggests one. */
export function janitorNamed(name: string): JanitorName {
  const known = JANITOR_NAMES.find((janitor) => janitor === name);
  if (known) return known;
  const guess = nearest(name, JANITOR_NAMES);
  throw new InputError(
    `There is no janitor ${JSON.stringify(name.slice(0, 64))}.${guess ? ` Did you mean ${guess}?` : ''}\n` +
      `The janitors are ${JANITOR_NAMES.join(', ')}.`,
  );
}

/** Runs one pass of a janitor now, or as soon as a pass that is under way has ended. */
export async function runJanitor(
  client: Client,
  queue: string,
  name: string,
  { dryRun = false, requestTimeout = resolveRequestTimeout() }: JanitorOptions = {},
): Promise<JanitorResult> {
  const janitor = janitorNamed(name);
  const link = new Link(client, queue, requestTimeout);
  const context = { link, reader: new CacheReader(link) };
  // With no worker, a pass would wait in Temporal and run when nobody expects it.
  await context.reader.ping();
  const pass = await (dryRun ? startDryRun(link, janitor) : trigger(context, janitor));
  const status = await poll(context, async () => {
    const { name } = (await link.call(() => pass.describe())).status;
    return name === 'RUNNING' ? undefined : name;
  });
  if (status !== 'COMPLETED') {
    throw new RebootqError(
      `The pass ended as ${status.toLowerCase()}. See the workflow ${pass.workflowId} in the Temporal UI.`,
    );
  }
  const result = await link.call(() => pass.result());
  return { janitor, dryRun: result.dryRun, outcomes: result.outcomes, omitted: result.omitted };
}

/** Through the Schedule, which lets no two passes overlap. Any pass that starts from now on will do. */
async function trigger(context: Context, janitor: JanitorName): Promise<PassHandle> {
  const { link } = context;
  const schedule = link.temporal.schedule.getHandle(janitorScheduleId(link.queue, janitor));
  const before = new Set((await recentPasses(link, janitor)).map((pass) => pass.firstExecutionRunId));
  const isNew = (pass: PassHandle): boolean => !before.has(pass.firstExecutionRunId);
  await link.call(() => schedule.trigger('BUFFER_ONE'));
  return poll(context, async () => (await recentPasses(link, janitor)).find(isNew));
}

/** Beside the Schedule, which cannot pass on an option. It starts from the last pass's clocks. */
async function startDryRun(link: Link, janitor: JanitorName): Promise<PassHandle> {
  const request: PassRequest = { janitor, dryRun: true, memory: await lastMemory(link, janitor) };
  return link.call(() =>
    link.temporal.workflow.start(JANITOR_WORKFLOW, {
      workflowId: `${janitorScheduleId(link.queue, janitor)}-dry-run-${randomUUID().slice(0, 8)}`,
      taskQueue: taskQueueOf(link.queue),
      args: [request],
      staticSummary: passSummary(janitor, true),
      workflowRunTimeout: '30m',
    }),
  );
}

async function lastMemory(link: Link, janitor: JanitorName): Promise<Memory | undefined> {
  for (const pass of (await recentPasses(link, janitor)).reverse()) {
    const found = await link.ifFound(() => pass.describe());
    if (found?.status.name === 'COMPLETED') return (await link.call(() => pass.result())).memory;
  }
  return undefined;
}

/** The Schedule's last few passes, oldest first. */
async function recentPasses(link: Link, janitor: JanitorName): Promise<PassHandle[]> {
  const schedule = link.temporal.schedule.getHandle(janitorScheduleId(link.queue, janitor));
  const { info } = await link.call(() =>
    schedule.describe().catch((cause: unknown) => {
      if (!(cause instanceof ScheduleNotFoundError)) throw cause;
      throw new InputError(
        `The ${janitor} janitor is not configured for queue "${link.queue}".\n` +
          `Add janitors.${janitor} to the worker's settings, and restart the worker.`,
      );
    }),
  );
  return info.recentActions.map(({ action: { workflow } }) => {
    const { workflowId, firstExecutionRunId } = workflow;
    return { ...link.temporal.workflow.getHandle(workflowId, firstExecutionRunId), firstExecutionRunId };
  });
}

/** Asks until there is an answer, for as long as a worker is there to give one. */
async function poll<T>({ reader }: Context, ask: () => Promise<T | undefined>): Promise<T> {
  for (let pause = 50, seenAt = Date.now(); ; pause = Math.min(1000, pause * 1.3)) {
    const answer = await ask();
    if (answer !== undefined) return answer;
    if (Date.now() - seenAt > LOOK_FOR_WORKER) seenAt = await reader.ping().then(Date.now);
    await sleep(pause);
  }
}
