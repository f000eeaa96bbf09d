import assert from 'node:assert/strict';
import { CHAOS, runChaos } from '../chaos/run.js';
import { scenario } from '../harness/index.js';

scenario('a short chaos run breaks no promise', CHAOS, async (s, _, t) => {
  const { broken, survived, reboots } = await runChaos(s, { seed: 1, minutes: 0.6 });
  t.diagnostic(`seed 1: ${survived} faults, ${reboots} reboots`);
  assert.deepEqual(broken, []);
  assert.ok(survived > 0, 'no fault struck');
});
