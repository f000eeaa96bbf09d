import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Cluster } from '../../../dist/policy/cluster/cluster.js';
import { matches, parseSelector } from '../../../dist/values/selector.js';
import { dice } from '../room/random-clusters.js';

const SELECTORS = [undefined, '', 'app=a', 'app=b', 'app=a,tier=b', 'app in (a,b)'];
const NAMESPACES = ['shop', 'mail'];
const PODS = [{}, { app: 'a' }, { app: 'b' }, { app: 'a', tier: 'b' }].flatMap((labels) =>
  NAMESPACES.map((namespace) => ({ namespace, labels })),
);

test('the budgets of a pod are those that select it now, whatever was asked before', () => {
  const roll = dice(1);
  const cluster = new Cluster();
  const byKey = (a, b) => a.key.localeCompare(b.key);
  for (let allowed = 0; allowed < 500; allowed++) {
    const [namespace, text] = [NAMESPACES[roll(2)], SELECTORS[roll(SELECTORS.length)]];
    const key = `${namespace}/${roll(3)}`;
    if (roll(4) === 0) cluster.removeBudget(key);
    else
      cluster.setBudget({
        key,
        namespace,
        allowed,
        selector: text === undefined ? text : parseSelector(text),
      });
    for (const pod of PODS) {
      const fresh = [...cluster.budgets.values()].filter(
        ({ namespace, selector }) => namespace === pod.namespace && selector && matches(selector, pod.labels),
      );
      assert.deepEqual(cluster.budgetsOf(pod).sort(byKey), fresh.sort(byKey));
    }
  }
});
