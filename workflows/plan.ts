import type { PackedPlan, PlanRequest } from '../contract/plan.js';
import { plan, unwrapped } from './activities.js';

/** Forecasts a roll-out on a worker's picture of the cluster. It changes nothing, the queue's history included. */
export function rebootPlan(request: PlanRequest): Promise<PackedPlan> {
  return unwrapped(
    plan.executeWithOptions({ summary: 'Forecast the roll-out', scheduleToCloseTimeout: '2m' }, [request]),
  );
}
