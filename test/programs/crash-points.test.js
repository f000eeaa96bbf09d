// The fast form of docs/promises.md#every-crash-point.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runOnFakes } from '../crash-points/fake/rig.js';
import { pointsOf } from '../crash-points/run.js';
import { SCENARIOS } from '../crash-points/scenarios.js';

/** A recording that is shorter than this has lost some writes, and would pass with too few points. */
const LEAST_WRITES = { reboot: 18, update: 13, surge: 11, park: 8, 'powered-off': 10, repair: 15 };

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(`${name}: a worker that is killed on either side of any write or command breaks no promise`, async (t) => {
    const clean = await runOnFakes(scenario);
    assert.deepEqual(clean.faults, [], `The clean run failed:\n${clean.faults.join('\n')}\n${clean.log}`);
    assert.ok(
      clean.recording.length >= LEAST_WRITES[name],
      `Too little was recorded:\n${clean.recording.join('\n')}`,
    );
    const failures = [];
    for (const point of pointsOf(clean.recording)) {
      const { faults, reached, log } = await runOnFakes(scenario, point);
      const title = `${point.when} ${point.write}`;
      if (!reached) failures.push(`${title}: it was never reached`);
      if (faults.length > 0 && failures.length === 0) t.diagnostic(`${title}\n${log}`);
      failures.push(...faults.map((fault) => `${title}: ${fault}`));
    }
    assert.deepEqual(failures, []);
    t.diagnostic(`${2 * clean.recording.length} crash points`);
  });
}

for (const [name, fence, breach] of [
  ['reboot', 'rebootq/fence', /Promise 2: fleet-w1 was rebooted 2 times/],
  ['repair', 'rebootq/repair', /Promise 2: fleet-w1 got repair step 1 2 times/],
]) {
  test(`${name}: a product that never writes ${fence} breaks promise 2 when it is killed after its command`, async () => {
    const tamper = (body) => JSON.stringify(JSON.parse(body), (key, value) => (key === fence ? null : value));
    const clean = await runOnFakes(SCENARIOS[name], undefined, { tamper });
    assert.deepEqual(clean.faults, []);
    const point = { when: 'after', write: clean.recording.find((write) => write.startsWith('run ')) };
    const { faults } = await runOnFakes(SCENARIOS[name], point, { tamper });
    assert.match(faults.join('\n'), breach);
  });
}

test('a run that never comes to its point says so', async () => {
  const point = { when: 'before', write: 'run the reboot command on w1' };
  assert.equal((await runOnFakes(SCENARIOS.park, point)).reached, false);
});
