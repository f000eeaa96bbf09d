import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pack, unpackApps } from '../../../dist/contract/plan.js';

test("a plan names each node once for each of its rows on the way, and its apps get their nodes' names back", () => {
  const nodes = ['first', 'twice', 'last', 'twice'].map((node) => ({ node }));
  const apps = [
    { app: 'shop/web', nodes: ['last', 'first', 'twice'] },
    { app: 'shop/db', nodes: ['first'] },
  ];
  const text = JSON.stringify(pack({ nodes, apps }));
  assert.equal(text.match(/first/g).length, 1);
  const received = JSON.parse(text);
  assert.deepEqual(received.nodes, nodes);
  assert.deepEqual(unpackApps(received.packedApps, received.nodes), apps);
});
