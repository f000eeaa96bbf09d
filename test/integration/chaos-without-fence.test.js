import assert from 'node:assert/strict';
import { CHAOS, runChaos } from '../chaos/run.js';
import { scenario } from '../harness/index.js';

scenario('the chaos run fails when the fence is removed', CHAOS, async (s) => {
  // It stops at the first wrong reboot, so the minutes are only a limit.
  const { broken } = await runChaos(s, {
    seed: 1,
    minutes: 4,
    only: /during the command/,
    withoutFence: true,
    // However long the next worker takes to start, it finds the machine still up.
    lingerMs: 240_000,
  });
  assert.match(broken.join('\n'), /^Promise 2: request \d+ ran the command \d times/);
  // Such a product breaks the other promises too, so the witness's own verdict has nothing left to judge.
  s.allow({ marked: true, maxConcurrent: Infinity, groups: [], controlPlaneSelector: 'nothing' });
});
