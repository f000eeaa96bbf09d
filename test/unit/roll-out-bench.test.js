import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SHAPES } from '../../dist/bench/shapes.js';
import { shapeVerdicts } from '../../dist/bench/verdicts.js';

/** The figures of the targets that are missed, when rebootq's later runs have these figures. */
function missed(shape, figures) {
  const first = { ms: 39_000, movesPerPod: 1.2 };
  const later = { ...first, forecastMs: 39_000, ...figures };
  const results = { rebootq: [first, later, later], kubectl: [{ ms: 60_000, movesPerPod: 1.2 }] };
  return shapeVerdicts(SHAPES[shape], results).flatMap(([, , figure, met]) => (met ? [] : figure));
}

for (const [shape, title, figures, misses] of [
  ['reference', 'meets its targets at their very limits', {}, []],
  ['reference', 'misses when it is too far over its floor', { ms: 39_300 }, ['1.31×']],
  ['reference', 'misses when pods move too often', { movesPerPod: 1.21 }, ['1.21']],
  ['reference', 'misses when plan is over a tenth off', { forecastMs: 43_000 }, ['+10.3%, +10.3%']],
  ['tight', 'may move pods as often as the script', {}, []],
  ['tight', 'misses when it moves pods more often than the script', { movesPerPod: 1.25 }, ['1.25']],
  [
    'tight',
    'misses when plan has learned nothing',
    { forecastMs: undefined },
    ['nothing learned, nothing learned'],
  ],
]) {
  test(`the ${shape} benchmark ${title}`, () => assert.deepEqual(missed(shape, figures), misses));
}
