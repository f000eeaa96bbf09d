import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { mixedApps, mixedFloor, spareNodes } from '../../dist/bench/mixed-cluster.js';
import { mixedVerdicts } from '../../dist/bench/mixed-verdicts.js';
import { placements } from '../../dist/bench/shapes.js';

const run = ({ down = [], ...figures }) => ({
  ms: 50_000,
  forecastMs: figures.ms ?? 50_000,
  withoutNodeMs: 10_000,
  foretold: down,
  down: new Map(down.map((app) => [app, 2000])),
  ...figures,
});

/** The figures of the targets that are missed, when one run of each of rebootq's drivers differs from a sound one. */
function missed({ surge = {}, defaults = { down: ['single0'] }, scriptMs = 60_000 }) {
  const results = {
    surge: [run({}), run(surge), run({})],
    defaults: [run(defaults)],
    script: [run({ ms: scriptMs })],
  };
  return mixedVerdicts(results, ['pair0']).flatMap(([, , figure, met]) => (met ? [] : figure));
}

describe('the mixed benchmark', () => {
  test('has room for 8 of its 24 nodes to be out, and a floor of 39 s', () => {
    assert.deepEqual([mixedApps(24).length, spareNodes(24), mixedFloor(24)], [47, 8, 39_000]);
  });

  test('starts with no more pods on a node than fit there', () => {
    for (let nodes = 6; nodes <= 30; nodes++) {
      const sizes = mixedApps(nodes).map(({ replicas }) => replicas);
      const places = placements({ nodes }, sizes, 1 + (nodes % 3)).flat();
      for (const node of new Set(places)) assert.ok(places.filter((it) => it === node).length <= 7, node);
    }
  });

  for (const [title, change, figures] of [
    ['meets its targets at their very limits', {}, []],
    ['judges speed by the medians', { surge: { ms: 500_000 } }, []],
    ['misses when a forecast is over a tenth off', { surge: { forecastMs: 44_900 } }, ['-10.2%, 0.0%']],
    ['misses when it is too slow', { scriptMs: 59_000 }, ['1.18×']],
    [
      'misses when an app goes down in one run with surge',
      { surge: { down: ['single0'] } },
      ['0, 1 (single0), 0'],
    ],
    ['misses when pods wait too long in one run', { surge: { withoutNodeMs: 10_100 } }, ['10.0, 10.1, 10.0']],
    ['misses when two replicas go down by default', { defaults: { down: ['pair0'] } }, ['1 (pair0)']],
    [
      'misses when the plan names the wrong apps',
      { surge: { foretold: ['single1'] }, defaults: { down: ['single0'], foretold: [] } },
      ['0, 1 (single1 stayed up), 0', '1 (single0 went down)'],
    ],
  ]) {
    test(title, () => assert.deepEqual(missed(change), figures));
  }
});
