import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readList } from '../../../dist/activities/kube/read-list.js';

const metadata = { resourceVersion: '7', continue: 'more' };
const items = [
  { metadata: { name: 'plain' } },
  { metadata: { name: 'Zoë 🚀', annotations: { quoted: '{"a":[{},{"metadata":{}}]}\\' } } },
  { metadata: { name: 'nested' }, templates: [{ metadata: {} }, { metadata: {} }] },
  { metadata: { name: 'last' } },
];

function* chunksOf(text, size) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function read(text, size) {
  const taken = [];
  return { metadata: await readList(chunksOf(text, size), (item) => taken.push(item)), items: taken };
}

for (const [title, text, expected = items] of [
  ['a list as the API server writes it', JSON.stringify({ kind: 'PodList', metadata, items })],
  ['a list whose metadata comes last', JSON.stringify({ items, metadata })],
  ['an indented list', JSON.stringify({ metadata, items }, null, 2)],
  ['a list whose items are null', JSON.stringify({ metadata, items: null }), []],
]) {
  test(`${title} is read whole, wherever its chunks end`, async () => {
    for (let size = 1; size <= text.length; size++)
      assert.deepEqual(await read(text, size), { metadata, items: expected }, `in chunks of ${size}`);
  });
}

test('items are handed over before the rest of the list has come', async () => {
  const text = JSON.stringify({ metadata, items });
  const taken = [];
  function* body() {
    yield Buffer.from(text.slice(0, -10));
    assert.deepEqual(taken, items.slice(0, -1));
    yield Buffer.from(text.slice(-10));
  }
  await readList(body(), (item) => taken.push(item));
});

test('a list that is cut short anywhere is refused', async () => {
  const text = JSON.stringify({ metadata, items });
  for (let length = 0; length < text.length; length++) await assert.rejects(read(text.slice(0, length), 50));
});

test('a reply that is not a list is refused, and not taken for an empty one', async () => {
  await assert.rejects(read('{"message":"log in first"}', 50), /not a list/);
});
