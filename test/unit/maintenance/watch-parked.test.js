import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { watchParked } from '../../../dist/activities/entry/watch-parked.js';
import { Fleet } from './fleet.js';

const PARKED = {
  node: 'a',
  action: 'park',
  request: 'r',
  index: 1,
  generation: 1,
  slot: {},
  progress: { phase: 'parked' },
};

/** A worker's watch over the node `a`. `round` gives it the node as it now is, and says how many signals it sent. */
function watch(entry = {}) {
  const cache = { wakeOn: () => ({ wait: async () => {} }) };
  const open = [{ ...PARKED, ...entry }];
  const server = { signals: 0, away: false };
  const signal = async () => (server.away ? Promise.reject(new Error('Temporal is away')) : server.signals++);
  const temporal = { workflow: { getHandle: () => ({ signal }) }, withDeadline: (_at, call) => call() };
  const once = watchParked({
    cache,
    temporal,
    queue: 'q',
    reader: { readIfChanged: async () => ({ open }) },
  });
  const round = async (node = {}, pods = []) => {
    const { nodes } = new Fleet(node ? { a: { cordoned: true } } : {}).cluster;
    const own = node && { ...nodes.get('a'), readySince: 1, ...node };
    cache.cluster = { nodes: new Map(own ? [['a', own]] : []), podsOn: () => pods };
    server.signals = 0;
    await once();
    return server.signals;
  };
  return { round, open, server };
}

describe('the watch over parked nodes', () => {
  test('tells an entry once at its start, and not again while the node stays as it is', async () => {
    const { round } = watch();
    assert.deepEqual([await round(), await round(), await round({ resourceVersion: '99' })], [1, 0, 0]);
  });

  for (const [change, node, pods] of [
    ['is uncordoned', { unschedulable: false }],
    ['goes down', { ready: false }],
    ['registers anew', { uid: 'another' }],
    ['is deleted', null],
    ['gets a pod', {}, [{ key: 'shop/web', phase: 'Running' }]],
  ]) {
    test(`tells an entry when its node ${change}`, async () => {
      const { round } = watch();
      assert.deepEqual([await round(), await round(node, pods), await round(node, pods)], [1, 1, 0]);
    });
  }

  for (const [name, entry] of [
    ['is being unparked', { cancel: {} }],
    ['is still draining', { progress: { phase: 'draining' } }],
    ['is a reboot', { action: 'reboot' }],
  ]) {
    test(`leaves an entry alone that ${name}`, async () => assert.equal(await watch(entry).round(), 0));
  }

  test('tells the next generation of an entry afresh', async () => {
    const { round, open } = watch();
    await round();
    open[0].generation++;
    assert.equal(await round(), 1);
  });

  test('sends a signal again that Temporal did not take', async () => {
    const { round, server } = watch();
    server.away = true;
    await assert.rejects(round(), /Temporal is away/);
    server.away = false;
    assert.equal(await round(), 1);
  });

  test('slows down too for a node that it has given up cordoning', async () => {
    const { round } = watch();
    const mark = {
      queue: 'q',
      request: 'r',
      grant: 1,
      cordon: true,
      reason: '',
      requestedBy: '',
      recordons: 5,
    };
    const givenUp = {
      unschedulable: false,
      annotations: { 'rebootq/entry': JSON.stringify({ ...mark, since: 1, bootID: 'b' }) },
    };
    let signals = 0;
    for (let pod = 0; pod < 100; pod++) signals += await round(givenUp, [{ key: `shop/web-${pod}` }]);
    assert.ok(signals < 30, `${signals} signals`);
  });

  test('slows down for a node that flaps, but not for one that can take pods', async () => {
    const { round } = watch();
    let signals = 0;
    for (let flap = 0; flap < 100; flap++) signals += await round({ ready: flap % 2 === 0 });
    assert.ok(signals < 30, `${signals} signals`);
    assert.equal(await round({ unschedulable: false }), 1);
  });
});
