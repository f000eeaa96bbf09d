import { z } from 'zod';
import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { until } from '../sandbox/until.js';
import { kubectlScript } from './kubectl-script.js';
import { MIXED_BOOT_MS, startMixedApps } from './mixed-cluster.js';
import { Rig } from './rig.js';
import { learnedForecast } from './roll-out.js';
import { nodesOf } from './shapes.js';

export type MixedDriver =
  { tool: 'kubectl'; slots: number } | { tool: 'rebootq'; slots: number | string; drain?: object };

/** What one mixed roll-out took and what harm it did, by the witness. Apps go by their names alone. */
export interface MixedRollOut {
  ms: number;
  /** The milliseconds that each app was down, for those that were. */
  down: Map<string, number>;
  withoutNodeMs: number;
  mostOut: number;
  /** The apps that `plan` said would go down. The script has no plan. */
  foretold?: string[];
  /** How long `plan` said it would take, once the queue has learned its durations. */
  forecastMs?: number;
}

const planSchema = z.object({
  apps: z.array(z.object({ app: z.string(), leastServing: z.number() })),
  learnedFrom: z.number(),
  estimatedSeconds: z.number(),
});

const nameOf = (app: string): string => app.slice(app.indexOf('/') + 1);

/** Rolls a new mixed fleet once. */
export async function mixedRollOut(
  sandbox: Sandbox,
  queue: string,
  nodes: number,
  driver: MixedDriver,
  seed: number,
): Promise<MixedRollOut> {
  const machines = { lingerMs: 0, bootMs: MIXED_BOOT_MS };
  const rig = await Rig.start(sandbox, queue, { nodes: nodesOf({ nodes }), machines });
  try {
    const { witness } = rig.fleet;
    await startMixedApps(rig.fleet, seed);
    const { run, ...planned } = await prepare(rig, driver);
    const ms = await rig.time(run, driver.slots);
    // A pod that waited for the last node is still starting, and its app may still be down.
    await until('every app is at full strength', () =>
      [...witness.apps.records().values()].every(({ healthy, full }) => healthy >= full),
    );
    const down = new Map([...witness.apps.down()].map(([app, downMs]) => [nameOf(app), downMs]));
    return { ms, down, withoutNodeMs: witness.withoutNode.podMs, mostOut: witness.peak, ...planned };
  } finally {
    await rig.close();
  }
}

async function prepare(
  rig: Rig,
  driver: MixedDriver,
): Promise<{ run: () => Promise<unknown> } & Pick<MixedRollOut, 'foretold' | 'forecastMs'>> {
  if (driver.tool === 'kubectl') return { run: await kubectlScript(rig.fleet, rig.env, driver.slots) };
  await rig.startWorker(driver.slots, driver.drain);
  const plan = planSchema.parse((await rig.cli('plan', '--all')).json);
  return {
    run: () => rig.cli('add', '--all', '--wait'),
    foretold: plan.apps.filter(({ leastServing }) => leastServing === 0).map(({ app }) => nameOf(app)),
    forecastMs: learnedForecast(plan),
  };
}
