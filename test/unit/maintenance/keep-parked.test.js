import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { markAgain } from '../../../dist/activities/entry/keep-cordoned.js';
import { keepParked, unpark } from '../../../dist/activities/entry/park.js';
import { Wakeup } from '../../../dist/activities/wakeup.js';
import { toNode } from '../../../dist/policy/cluster/node.js';
import { runKey } from '../../../dist/policy/queue/entry.js';
import { settingsOf } from '../drain/objects.js';

const parked = { since: 1, daemons: [], unready: [] };
const asked = { request: 'r', action: 'park', reason: '', requestedBy: '' };
const spec = { ...asked, node: 'a', uid: 'u', index: 1, bootID: 'b' };
const MARKED = { 'rebootq/entry': JSON.stringify({ ...asked, queue: 'q', grant: 1, cordon: true, parked }) };

/** A parked node that is down. The cache hears of a patch before its sender does, who waits for `reply`. */
function parkedNode({ annotations, unschedulable, cancel }) {
  const node = {
    metadata: { name: 'a', uid: 'u', annotations: { ...annotations } },
    spec: { unschedulable },
  };
  const entry = { ...spec, generation: 0, attempt: 1, slot: {}, cancel };
  const [wakeup, stop, events] = [new Wakeup(), new AbortController(), []];
  let reply;
  const replied = new Promise((resolve) => (reply = resolve));
  const patch = async (_path, _type, edit, { signal }) => {
    Object.assign(node.metadata.annotations, edit.metadata.annotations);
    Object.assign(node.spec, edit.spec);
    wakeup.ring();
    await replied;
    signal.throwIfAborted();
    return node;
  };
  const cache = { live: true, wakeOn: () => Object.assign(new Wakeup(), { [Symbol.dispose]() {} }) };
  const context = {
    queue: 'q',
    settings: settingsOf(),
    reader: { lookUp: async () => ({ entry }) },
    api: { patch },
    cache,
  };
  const step = {
    attempt: { spec, key: runKey(entry, 0), number: 1 },
    signal: stop.signal,
    wakeup,
    log: { warn() {} },
    cached: () => ({ node: toNode(node), pods: [] }),
    waitFor() {},
    blockers: () => [],
    event: (_type, reason) => events.push(reason),
  };
  return { node, context, step, events, reply, stop };
}

describe("a parked node's activities", () => {
  test('cordon it again, and say so even if the reply to that comes after their end', async () => {
    const { node, context, step, events, reply } = parkedNode({ annotations: MARKED });
    await keepParked(context, step, parked);
    assert.equal(node.spec.unschedulable, true);
    reply();
    await nextTurn();
    assert.deepEqual(events, ['ParkCordonedAgain']);
  });

  for (const [name, force, marked] of [
    ['put a lost mark back during an unpark', false, true],
    ['leave the mark off once a forced unpark has taken it', true, false],
  ]) {
    test(name, async () => {
      const { node, context, step, reply, stop } = parkedNode({ unschedulable: true, cancel: { force } });
      const running = unpark(context, step, parked);
      await nextTurn();
      stop.abort();
      reply();
      await assert.rejects(running, { name: 'AbortError' });
      assert.equal('rebootq/entry' in node.metadata.annotations, marked);
    });
  }
});

for (const force of [false, true]) {
  test(`a node that has registered anew is ${force ? 'not marked after a forced' : 'marked again after a plain'} cancel`, async () => {
    const { node, context, step, reply } = parkedNode({ cancel: { force } });
    reply();
    await markAgain(context, step, toNode(node));
    assert.equal('rebootq/entry' in node.metadata.annotations, !force);
  });
}
