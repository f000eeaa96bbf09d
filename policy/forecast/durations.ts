import type { Settings } from '../../settings/schema.js';
import { median } from '../../values/median.js';
import type { Pace } from '../queue/pace.js';
import type { QueueMeta, Sample } from '../queue/queue-meta.js';

/** Used until the queue has rebooted a node. */
const DEFAULTS: Sample = { draining: 60_000, rebooting: 300_000 };
/** A time that is more than so many times the median was a mishap, and is not expected again. */
const MISHAP = 3;

/** A roll-out takes the sum of its nodes' times, which the median would put too low: a node is often late and never early. */
function usual(times: readonly number[]): number {
  const most = MISHAP * median(times);
  const ordinary = times.filter((time) => time <= most);
  return ordinary.reduce((sum, time) => sum + time, 0) / Math.max(1, ordinary.length);
}

/** How long a node is expected to take, by the queue's own past. Its drain begins when the slot comes free. */
export function durationsOf({ samples, handOvers = [] }: QueueMeta & Pace, { boot }: Settings): Sample {
  if (samples.length === 0) return { ...DEFAULTS, rebooting: DEFAULTS.rebooting + boot.soak };
  return {
    draining: usual(handOvers) + usual(samples.map(({ draining }) => draining)),
    rebooting: usual(samples.map(({ rebooting }) => rebooting)),
  };
}
