import assert from 'node:assert/strict';
import { test } from 'node:test';
import { joinReports, summarize, tallyOf, toReport } from '../../../dist/policy/janitors/report.js';

const rows = (...lines) =>
  lines.map((line) => line.split(' ')).map(([action, object]) => ({ object, action, reason: 'why' }));

test('a report of 150,000 objects fits a payload, counts them all, and lists failures and changes first', () => {
  const many = (action, length) =>
    Array.from({ length }, (_, i) => ({
      object: `Pod/${i}`.padEnd(320, 'x'),
      action,
      reason: '語'.repeat(900),
    }));
  const report = toReport([...many('skipped', 100_000), ...many('deleted', 45_000), ...many('failed', 5000)]);
  assert.ok(Buffer.byteLength(JSON.stringify(report)) < 700_000);
  assert.deepEqual(tallyOf(report), { skipped: 100_000, deleted: 45_000, failed: 5000, patched: 0 });
  assert.deepEqual([...new Set(report.outcomes.map(({ action }) => action))], ['failed', 'deleted']);
});

test('over the rounds of a pass changes add up, and a failure stands until it is made good', () => {
  const first = toReport(rows('deleted a', 'failed b', 'failed c', 'skipped d', 'skipped e', 'failed f'));
  const second = toReport(rows('skipped a', 'deleted b', 'skipped c', 'patched d', 'failed f'));
  assert.deepEqual(
    joinReports(first, second).outcomes,
    rows('failed c', 'failed f', 'deleted a', 'deleted b', 'patched d'),
  );
});

test('a summary tells a dry run from a real one', () => {
  const report = toReport(rows('skipped a', 'deleted b', 'deleted c'));
  assert.equal(summarize(report, false), '2 deleted, 1 skipped');
  assert.equal(summarize(report, true), '2 would be deleted, 1 skipped (dry run)');
  assert.equal(summarize(toReport([]), false), 'nothing to look at');
});
