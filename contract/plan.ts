import type { ForecastApp } from '../policy/forecast/apps.js';
import type { Forecast } from '../policy/forecast/forecast.js';
import type { Target } from './schemas.js';

export const PLAN_WORKFLOW = 'rebootPlan';

export const planWorkflowId = (queue: string, id: string): string => `rebootq-plan:${queue}:${id}`;

/** With no target, the plan is of the present queue. With one, of the queue with those nodes added. */
export interface PlanRequest {
  target?: Target;
  priority?: number;
  expectKernel?: string;
}

export type Plan = Forecast;

/**
 * A plan as it goes through Temporal, whose payloads are limited. The apps of a large cluster name each node some thirty
 * times, so here they have the node's position in `nodes`.
 */
export interface PackedPlan extends Omit<Plan, 'apps'> {
  packedApps: (Omit<ForecastApp, 'nodes'> & { nodes: number[] })[];
}

export function pack({ apps, ...plan }: Plan): PackedPlan {
  const positions = new Map(plan.nodes.map(({ node }, position) => [node, position]));
  const packedApps = apps.map((app) => ({
    ...app,
    nodes: app.nodes.flatMap((node) => positions.get(node) ?? []),
  }));
  return { ...plan, packedApps };
}

export const unpackApps = (apps: PackedPlan['packedApps'], rows: Plan['nodes']): ForecastApp[] =>
  apps.map((app) => ({ ...app, nodes: app.nodes.flatMap((position) => rows[position]?.node ?? []) }));
