import { z } from 'zod';
import type { Memory } from '../../policy/janitors/memory.js';
import type { PassReport } from '../../policy/janitors/report.js';
import type { JanitorName } from '../../policy/janitors/verdict.js';
import { queueWorkflowId } from './names.js';

export const JANITOR_WORKFLOW = 'janitorPass';

export const JANITOR_NAMES = [
  'zombiePods',
  'agentHealth',
  'orphanPods',
  'sidecars',
] as const satisfies JanitorName[];

/** The ID of a janitor's Schedule. The IDs of its passes start with it. */
export const janitorScheduleId = (queue: string, janitor: JanitorName): string =>
  `${queueWorkflowId(queue)}:janitor:${janitor}`;

const times = z.record(z.string(), z.number());

/** The argument of `janitorPass`. */
export const passRequest = z.object({
  janitor: z.enum(JANITOR_NAMES),
  /** The worker's settings can make a dry run too. */
  dryRun: z.boolean().default(false),
  /** For a dry run outside the Schedule: the last pass's memory. */
  memory: z.object({ clocks: times, turns: times, lastTurnAt: z.number() }).optional(),
});
export type PassRequest = z.input<typeof passRequest>;

/** The result of `janitorPass`. */
export interface PassResult extends PassReport {
  janitor: JanitorName;
  dryRun: boolean;
  memory: Memory;
}

/** What a pass is called in the Temporal UI. */
export const passSummary = (janitor: JanitorName, dryRun: boolean): string =>
  `${dryRun ? 'Dry run' : 'Pass'} of the ${janitor} janitor`;
