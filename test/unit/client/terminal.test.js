import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { recoverAnswer } from '../../../dist/client/terminal/answers.js';
import { entryTable } from '../../../dist/client/terminal/entry-table.js';
import { paragraph } from '../../../dist/client/terminal/layout.js';
import { planPage } from '../../../dist/client/terminal/plan-page.js';
import { progressFrame } from '../../../dist/client/terminal/progress-frame.js';
import { ProgressLog } from '../../../dist/client/terminal/progress-log.js';
import { requestAnswer } from '../../../dist/client/terminal/request-answers.js';
import { safeJson, screenOf } from '../../../dist/client/terminal/screen.js';
import { statusPage } from '../../../dist/client/terminal/status-page.js';
import { listFrame } from '../../../dist/client/terminal/watched-list.js';
import { plainLine } from '../../../dist/values/plain-text.js';
import { BUDGET, ended, snapshot, START } from './queue-sample.js';

const PIPE = screenOf({}, {});
const SMALL = screenOf({ isTTY: true, columns: 60, rows: 12 }, {});
const SLOT = { kind: 'Slot', object: 'limits.maxConcurrent', message: 'the slot is in use' };

const many = (length, state) => Array.from({ length }, (_, i) => state(i));

test('only a terminal without NO_COLOR gets colour and redrawing', () => {
  const look = (stream, env) => [screenOf(stream, env).live, screenOf(stream, env).colors.red('x') !== 'x'];
  assert.deepEqual(look({ isTTY: true }, {}), [true, true]);
  assert.deepEqual(look({ isTTY: true }, { NO_COLOR: '1' }), [false, false]);
  assert.deepEqual(look({ isTTY: true }, { TERM: 'dumb' }), [false, false]);
  assert.deepEqual(look({}, { CI: 'true' }), [false, false]);
});

test("others' text keeps its words, and loses what could steer a terminal", () => {
  assert.equal(plainLine('\x1b[31mred\x1b[0m\r\nnæste\u202e\x07 行'), 'red næste 行');
  const text = fc.string({ unit: fc.constantFrom(...'a[m \x1b\x9b\x07\r\n\x00\x7f\u202e') });
  fc.assert(
    fc.property(text, (sample) => {
      assert.doesNotMatch(plainLine(sample) + safeJson(sample), /[\p{Cc}\u202e]/u);
      assert.equal(JSON.parse(safeJson(sample)), sample);
    }),
    { seed: 1 },
  );
});

test('a list leads with the blocker that needs someone, and leaves out idle columns', () => {
  const { entries } = snapshot([{ status: 'rebooting', overdue: true }, { blockers: [SLOT, BUDGET] }, {}]);
  assert.deepEqual(entryTable(entries, START + 90_000, PIPE), [
    'INDEX  NODE  STATUS             SINCE  WAITS FOR',
    '1      w1    rebooting,overdue  1m30s',
    '2      w2    queued             1m30s  budget shop/web allows no disruption',
    '3      w3    queued             1m30s  its turn has not come',
  ]);
});

test('wrapping never splits a command', () => {
  assert.deepEqual(paragraph('- ', 'Mend it, or run `rebootq retry w7` now.', { width: 26 }), [
    '- Mend it, or run',
    '  `rebootq retry w7` now.',
  ]);
});

test('status groups nodes by blocker, in progress first, and passes over taking turns', () => {
  const boot = { kind: 'Boot', object: 'w7', message: 'it is down' };
  const { queue } = snapshot([
    { blockers: [SLOT] },
    ...many(5, () => ({ blockers: [BUDGET] })),
    { status: 'rebooting', blockers: [boot] },
  ]);
  assert.deepEqual(statusPage({ ...queue, workers: [] }, PIPE).slice(-4), [
    'Blockers:',
    '  - w7 waits: it is down.',
    '  - w2, w3, w4 and 2 more wait: budget shop/web allows no disruption.',
    '    Fix web-5d9.',
  ]);
  assert.deepEqual(snapshot([{ blockers: [SLOT] }]).queue.blockers[0].nodes, ['w1']);
  assert.equal(
    snapshot(many(50, (i) => ({ blockers: [{ ...BUDGET, object: `b${i}` }] }))).queue.blockers.length,
    10,
  );
});

test('a queue whose worker cannot read the cluster is not ready', () => {
  const blockers = [{ kind: 'Cluster', object: 'cluster', message: 'connection refused' }];
  assert.deepEqual(
    [snapshot([]).queue.ready, snapshot([], { meta: { blockers } }).queue.ready],
    [true, false],
  );
});

test('a live picture of 5,000 entries fits the screen, and shows the one in progress', () => {
  const big = snapshot(
    many(5000, (i) =>
      i === 4000 ? { status: 'draining' } : { blockers: [BUDGET, { ...BUDGET, object: 'b' }] },
    ),
    { meta: { paused: { reason: 'long '.repeat(50), at: START } } },
  );
  for (const frame of [progressFrame(big, SMALL), listFrame(big, SMALL, false)]) {
    const lines = frame.map(stripVTControlCharacters);
    assert.ok(lines.length < SMALL.height);
    assert.deepEqual(
      lines.filter((line) => line.length > SMALL.width),
      [],
    );
    assert.match(lines.join('\n'), /w4001 +draining[^]*and 4,993 more/);
  }
});

test('the log tells each change once, and a blocker only once it has lasted', () => {
  const log = new ProgressLog();
  const blocked = [{ status: 'draining', blockers: [BUDGET] }, {}];
  const at = (seconds, states, meta = { blockers: [SLOT] }) => log.next(snapshot(states, { seconds, meta }));
  assert.deepEqual(at(0, [{}, {}]), ['09:00:00Z 0 of 2 ended: 2 queued']);
  assert.deepEqual(at(1, blocked), ['09:00:01Z w1 draining']);
  assert.deepEqual(at(2, blocked), []);
  assert.deepEqual(at(4, blocked), [
    '09:00:04Z w1 waits: budget shop/web allows no disruption. Fix web-5d9.',
  ]);
  assert.deepEqual(at(9, blocked), []);
  assert.deepEqual(
    at(10, [ended('cancelled', 'no\nw2 rebooted'), {}], { paused: { reason: '', at: START } }),
    [
      '09:00:10Z w1 cancelled: no w2 rebooted',
      '09:00:10Z Nothing starts: the queue is paused. Run `rebootq resume`.',
    ],
  );
  assert.deepEqual(at(11, [ended('cancelled'), {}]), ['09:00:11Z Nodes may start again.']);
});

test('a large roll-out is told in a few lines, with the node that went wrong', () => {
  const log = new ProgressLog();
  const after = (done) => many(1000, (i) => (i >= done ? {} : ended(i === 7 ? 'gone' : 'rebooted')));
  const lines = many(11, (step) => log.next(snapshot(after(step * 100)))).flat();
  assert.equal(lines.length, 11);
  assert.ok(lines.includes('09:00:00Z w8 gone'));
  assert.deepEqual(requestAnswer({ added: snapshot(after(0)).entries, existing: [] }, 'reboot'), [
    '1,000 nodes queued: w1, w2, w3, w4, w5 and 995 more',
  ]);
});

const planned = (node, wave, fields) => ({
  node,
  wave,
  startsAfterSeconds: wave && (wave - 1) * 360,
  blockers: [],
  warnings: [],
  ...fields,
});

function pageOfPlan(nodes, fields) {
  const durations = { draining: 60, rebooting: 300 };
  const times = { estimatedSeconds: 720, finishesAt: '2026-12-01T09:12:00Z', learnedFrom: 0, durations };
  return planPage({ ...times, blockers: [], skipped: [], nodes, ...fields }, PIPE).join('\n');
}

test('a plan names no finish time while a node is overdue', () => {
  const blockers = [{ kind: 'Overdue', object: 'w1', message: 'it is overdue' }];
  const page = pageOfPlan([planned('w1', 1, { blockers })]);
  assert.match(page, /Takes: +unknown, with w1 overdue\n.*May take longer:\n {2}- w1 waits: it is overdue/s);
});

test('a plan says so if it has checked room only for its first nodes', () => {
  const nodes = [planned('w1', 1), planned('w2', 1), planned('w3', 2)];
  assert.match(pageOfPlan(nodes, { roomCheckedFor: 2 }), /Room: +fully checked for the first 2 nodes;/);
  assert.doesNotMatch(pageOfPlan(nodes), /Room:/);
});

test('a plan with more warnings than it shows keeps the gravest', () => {
  const nodes = Array.from({ length: 30 }, (_, i) => {
    const kind = i === 29 ? 'NoController' : 'EmptyDir';
    return planned(`w${i}`, 1, { warnings: [{ node: `w${i}`, kind, object: 'shop/pod', message: kind }] });
  });
  assert.match(pageOfPlan(nodes), /Warnings:\n {2}- w29: NoController.*and 10 more/s);
});

test('a plan shows waves, where its durations come from, and what cannot drain', () => {
  const page = pageOfPlan([
    planned('w1', 1),
    planned('w2', 1),
    planned('w3', 2),
    planned('w4', null, { blockers: [BUDGET] }),
  ]);
  assert.match(page, /3 nodes in 2 waves\n.*about 12m.*\n.*defaults/);
  assert.match(
    page,
    /1 +now +w1, w2\n2 +in 6m +w3\n\nCannot drain:\n {2}- w4 waits: budget shop\/web.*\n {4}Fix web-5d9/,
  );
});

test('recover names the nodes that it could not queue again', () => {
  const result = {
    needed: true,
    dryRun: false,
    adopted: ['w1'],
    lost: ['w2', 'w3'],
    queued: ['w2'],
    state: 'running',
  };
  assert.match(
    recoverAnswer(result).join('\n'),
    /uncordoned when back \(1\): w1\n[^]*left out \(1\): w3\nThe queue is running/,
  );
});
