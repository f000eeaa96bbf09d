import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

const label = 'topology.kubernetes.io/zone';

/** Nodes such as `a1`, in the zone of their first letter, which stay down until they are revived. */
const zoned = (...names) => ({
  nodes: Object.fromEntries(names.map((name) => [name, { zone: name[0] }])),
  machines: { dead: true },
});

const untilDown = (s, ...nodes) =>
  s.until(`[${nodes}] are down`, () => {
    assert.deepEqual(s.witness.out, nodes);
    return nodes.every((node) => s.witness.reboots.includes(node));
  });

scenarios('limits.groups', () => {
  scenario(
    'so many nodes of a zone at once, and so many zones',
    {
      ...zoned('a1', 'b1', 'a2', 'a3'),
      settings: { limits: { maxConcurrent: 4, groups: [{ label, maxConcurrent: 2, maxGroups: 1 }] } },
    },
    async (s, { a1, a2, a3, b1 }) => {
      await s.startWorker();
      await s.add(a1, b1, a2, a3);
      await untilDown(s, a1, a2);
      await s.untilEntry(a3, /^Group \S+zone=a .*allows 2 at once/);
      await s.untilEntry(b1, /^Group .*under way in \S+zone=a/);

      await s.machine(a1).revive();
      await untilDown(s, a2, a3);
      await Promise.all([s.machine(a2).revive(), s.machine(a3).revive()]);
      await untilDown(s, b1);
    },
  );

  scenario(
    'a percentage is of the members, or of a group’s, rounded down and at least 1',
    {
      ...zoned('a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'c1'),
      settings: { limits: { maxConcurrent: '50%', groups: [{ label, maxConcurrent: '50%' }] } },
    },
    async (s, { a1, a2, a3, b1, c1 }) => {
      await s.startWorker();
      await s.add(a1, a2, a3, b1, c1);
      await untilDown(s, a1, a2, b1);
      await s.untilEntry(a3, /^Group .*allows 2 at once/);
      await s.untilEntry(c1, /^Slot .*all 3 slots/);
    },
  );
});
