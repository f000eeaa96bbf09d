import assert from 'node:assert/strict';
import { test } from 'node:test';
import { selects } from '../../../dist/policy/cluster/pod-rules.js';
import { ByLabels, ByTerm } from '../../../dist/policy/cluster/term-index.js';
import { Tally } from '../../../dist/policy/room/neighbours.js';
import { parseSelector } from '../../../dist/values/selector.js';
import { dice } from './random-clusters.js';

const SELECTORS = [
  '',
  'app=a',
  'app=b',
  'tier=a',
  'app=a,tier=b',
  'tier=b,app=a',
  'app in (a,b)',
  'app=a,!tier',
];
const TERMS = SELECTORS.map((text) => ({ selector: parseSelector(text) }));
const LABELS = [
  {},
  { app: 'a' },
  { app: 'b' },
  { tier: 'a' },
  { app: 'a', tier: 'b' },
  { app: 'b', tier: 'a' },
];

test('the indexes of terms and labels find what a search of all finds, after any changes', () => {
  const roll = dice(1);
  const [byLabels, byTerm, present] = [new ByLabels(), new ByTerm(), []];
  const pick = (items) => items[roll(items.length)];
  const ids = (items) => [...new Set(items)].map(({ id }) => id).sort();
  for (let id = 0; id < 1000; id++) {
    if (roll(12) < present.length) {
      const [item] = present.splice(roll(present.length), 1);
      byLabels.remove(item);
      byTerm.remove(item.term, item);
    } else {
      const item = { id, labels: pick(LABELS), term: pick(TERMS) };
      present.push(item);
      byLabels.add(item);
      byTerm.add(item.term, item);
    }
    const [term, pod] = [pick(TERMS), { labels: pick(LABELS) }];
    const selected = (items) => ids([...items].filter((item) => selects(term, item)));
    const selecting = (items) => ids(items.filter((item) => selects(item.term, pod)));
    assert.deepEqual(selected(byLabels.mayBeSelectedBy(term)), selected(present));
    assert.deepEqual(selecting(byTerm.maySelect(pod)), selecting(present));
  }
});

test('a label that many apps share does not bring their pods up for the term of one', () => {
  const [byLabels, byTerm] = [new ByLabels(), new ByTerm()];
  const items = ['a', 'b'].map((name) => ({
    labels: { component: 'server', name },
    term: { selector: parseSelector(`component=server,name=${name}`) },
  }));
  for (const item of items) {
    byLabels.add(item);
    byTerm.add(item.term, item);
  }
  assert.deepEqual([...byLabels.mayBeSelectedBy(items[0].term)], [items[0]]);
  assert.deepEqual(byTerm.maySelect(items[1]), [items[1]]);
});

test('a tally that is corrected for the nodes that are off equals a fresh count', () => {
  const roll = dice(2);
  const names = ['0', '1', '2', '3', '4', '5'];
  const some = () => new Set(names.filter(() => roll(3) === 0));
  for (let run = 0; run < 100; run++) {
    const [back, leftOutIfOff] = [some(), some()];
    const pods = Array.from({ length: roll(8) }, () => ({ node: names[roll(6)], stays: roll(3) === 0 }));
    const nodes = { isBack: (name) => back.has(name), leaves: (pod) => !pod.stays };
    const domainOf = (name, isOff) => (isOff && leftOutIfOff.has(name) ? undefined : `z${name % 3}`);
    const tally = new Tally(pods, nodes, domainOf);
    for (const drained of [true, false, true]) {
      const off = some();
      const fresh = new Map();
      for (const { node, stays } of pods) {
        const domain = domainOf(node, off.has(node));
        const isGone = !stays && (off.has(node) ? drained : back.has(node));
        if (domain && !isGone) fresh.set(domain, (fresh.get(domain) ?? 0) + 1);
      }
      assert.deepEqual(tally.countsAt({ off, drained }), fresh);
      const domains = tally.domainsAt({ off, drained });
      assert.equal(domains.size, fresh.size);
      for (const zone of ['z0', 'z1', 'z2']) assert.equal(domains.has(zone), fresh.has(zone));
    }
  }
});
