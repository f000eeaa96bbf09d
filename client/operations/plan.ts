import { randomUUID } from 'node:crypto';
import { WorkflowFailedError } from '@temporalio/client';
import { z } from 'zod';
import { timestamp } from '../../policy/blocker.js';
import { taskQueueOf } from '../../contract/names.js';
import {
  PLAN_WORKFLOW,
  planWorkflowId,
  unpackApps,
  type PackedPlan,
  type Plan,
  type PlanRequest,
} from '../../contract/plan.js';
import { planSchema } from '../../contract/schemas.js';
import { messageOf, RebootqError } from '../errors.js';
import { tooNewError } from '../first-release.js';
import { isPassing, ranOutOfTime } from '../grpc-failure.js';
import type { AddOptions } from './add.js';
import { checked, type Context } from './context.js';
import { targetOf, type Nodes } from './target.js';
import { refusalIn } from './update.js';

export interface PlanOptions extends Pick<AddOptions, 'priority' | 'expectKernel' | 'urgent'> {
  /** A namespace. The forecast's `apps` then has only those in it. */
  apps?: string;
}

/** A worker of release 0.1.0 does not give these. */
type Later = 'apps' | 'packedApps' | 'limits' | 'expectKernels';
type OfAnyRelease<T> = Omit<T, Later> & Partial<Pick<T, Later & keyof T>>;

/** A forecast. Times are RFC 3339, in UTC. */
export interface PlanView extends Omit<OfAnyRelease<Plan>, 'finishesAt' | 'nextOpening'> {
  finishesAt: string;
  /** When the next window opens or the freeze ends, if nothing may start now. */
  nextOpening: string | null;
}

const appsSchema = z.object({
  apps: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'must be the name of a namespace')
    .optional(),
});

/** How often to make sure that a worker is still there to finish a long forecast. */
const LOOK_FOR_WORKER = 3000;

/** Forecasts the present queue, with `nodes` added if they are given. It changes nothing. */
export async function plan(
  { link, reader }: Context,
  nodes: Nodes | undefined,
  { apps: namespace, ...options }: PlanOptions,
): Promise<PlanView> {
  checked(appsSchema, { apps: namespace });
  const request: PlanRequest = checked(planSchema, {
    ...options,
    target: nodes === undefined ? undefined : targetOf(nodes),
  });
  const { firstRelease } = await reader.ping();
  if (firstRelease && options.urgent) throw tooNewError('--urgent');
  if (firstRelease && request.target && 'pool' in request.target) throw tooNewError('--pool');
  const workflowId = planWorkflowId(link.queue, randomUUID());
  const handle = await link.call(() =>
    link.temporal.workflow.start<(request: PlanRequest) => Promise<OfAnyRelease<PackedPlan>>>(PLAN_WORKFLOW, {
      workflowId,
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue: taskQueueOf(link.queue),
      args: [request],
      workflowExecutionTimeout: '3m',
      staticSummary: 'Forecast the roll-out',
    }),
  );
  for (;;) {
    try {
      const { finishesAt, nextOpening, packedApps, ...rest } = await link.persist(() => handle.result(), {
        timeout: LOOK_FOR_WORKER,
      });
      const shown = packedApps?.filter(({ app }) => !namespace || app.startsWith(`${namespace}/`));
      return {
        ...rest,
        ...(shown && { apps: unpackApps(shown, rest.nodes) }),
        finishesAt: timestamp(finishesAt),
        nextOpening: nextOpening === undefined ? null : timestamp(nextOpening),
      };
    } catch (error) {
      if (error instanceof WorkflowFailedError) {
        const message = `The forecast failed: ${messageOf(error.cause ?? error)}\nSee the workflow ${workflowId} in Temporal's UI.`;
        throw refusalIn(error) ?? new RebootqError(message, { cause: error });
      }
      if (!ranOutOfTime(error) && !isPassing(error)) throw link.explain(error);
    }
    await reader.ping();
  }
}
