import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { KubeError } from '../../../dist/activities/kube/kube-error.js';
import { checkPodLists } from '../../../dist/worker/doctor/pod-lists.js';

/** What doctor says of a server whose lists take these times in turn. The last time repeats, and 6 s is a timeout. */
async function verdict(live, cached = []) {
  let now = 0;
  const list = async (_path, _keep, { query }) => {
    assert.match(query.fieldSelector, /^spec\.nodeName=/);
    const times = query.resourceVersion === '0' ? cached : live;
    const ms = times.length > 1 ? times.shift() : times[0];
    now += ms;
    if (ms === 6000) throw new KubeError('no answer', 0);
    return { items: [] };
  };
  const { result, message } = await checkPodLists({ list }, {}, () => now);
  return `${result}: ${message}`;
}

describe("doctor, of the list of a node's pods", () => {
  for (const [name, live, cached, expected] of [
    ['passes a quick one', [8], [], /^ok: it takes 8 ms$/],
    ['passes over one that is slow by chance', [900, 12], [], /^ok: it takes 12 ms$/],
    ['blames etcd if the cache is quick', [2000], [6], /^warning: .*2000 ms.*every pod from etcd.*3\.5\.13/s],
    ['blames etcd if only the cache answers', [6000], [6], /^warning: .*6000 ms.*every pod from etcd/],
    ['blames the server if the cache is slow too', [900], [800], /^warning: .*or the way to it is slow/],
  ]) {
    test(name, async () => assert.match(await verdict(live, cached), expected));
  }

  test('says why a list that fails could not be timed, and leaves the other checks their results', async () => {
    const api = { list: () => Promise.reject(new KubeError('the connection was reset', 0)) };
    const { result, message } = await checkPodLists(api, {});
    assert.deepEqual([result, message], ['skipped', 'it could not be timed: the connection was reset']);
  });
});
