import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { Api } from '../../dist/sandbox/kube/api.js';
import { scenario, scenarios } from '../harness/index.js';

function connect(s, credentials) {
  const api = new Api(credentials);
  s.defer(() => api.close());
  return api;
}

scenarios('the harness', () => {
  scenario('fails, pauses and cuts chosen requests to the API server', { nodes: 1 }, async (s, { w1 }) => {
    const proxy = await s.apiProxy();
    const api = connect(s, { ...s.user.credentials, url: proxy.url });
    const path = `/api/v1/nodes/${w1}`;
    const label = (step) => api.patch(path, { metadata: { labels: { step } } });
    const step = async () => (await s.node(w1)).metadata.labels.step;

    proxy.reply(/^PATCH .*"denied"/, 403, { times: 1 });
    await assert.rejects(label('denied'), { code: 403 });
    const seen = [];
    proxy.before(/^PATCH/, async () => seen.push(await step()));
    proxy.after(/^PATCH/, async () => seen.push(await step()));
    await label('one');
    assert.deepEqual(seen, [undefined, 'one']);
    proxy.dropResponse(/^PATCH/);
    await assert.rejects(label('two'), { code: 'ECONNRESET' });
    assert.equal(await step(), 'two');

    const watch = () =>
      api.stream(`/api/v1/nodes?watch=true&fieldSelector=metadata.name=${w1}`, new AbortController().signal);
    const expiring = text(await watch());
    assert.equal(proxy.expireWatches(), 1);
    assert.equal(JSON.parse((await expiring).trim().split('\n').at(-1)).object.code, 410);
    const cut = text(await watch());
    proxy.cutWatches();
    await assert.rejects(cut, { code: 'ECONNRESET' });

    proxy.hang();
    const held = label('three');
    await s.until('the request is held', () => proxy.requests.at(-1).body.includes('three'));
    assert.equal(await step(), 'two');
    await proxy.heal();
    await held;
    proxy.refuse();
    await assert.rejects(api.get(path), { code: /ECONNRE|EPIPE/ });
    await s.until(
      'the audit log has the three writes',
      async () => (await s.audit.count({ write: true })) === 3,
    );
  });

  scenario('cuts Temporal off, and lets it through again', {}, async (s) => {
    const proxy = await s.temporalProxy();
    const health = () => s.run('temporal', 'operator', 'cluster', 'health', '--address', proxy.address);
    proxy.refuse();
    await assert.rejects(health(), /refused/);
    await proxy.heal();
    assert.match((await health()).stdout, /SERVING/);
  });

  scenario('denies evictions through a webhook', { nodes: 1 }, async (s, { w1 }) => {
    await s.pod('web', { on: w1 });
    const webhook = await s.webhook(({ name }) => ({ code: 429, message: `${name} is busy` }));
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'web' } };
    await assert.rejects(s.api.post(`${s.path('pods', 'web')}/eviction`, eviction), {
      code: 429,
      message: /web is busy/,
    });
    assert.equal(webhook.requests.length, 1);
  });

  scenario('gives a ServiceAccount no rights of its own, and records its requests', {}, async (s) => {
    await s.api.post(s.path('serviceaccounts'), { metadata: { name: 'robot' } });
    const robot = await s.sandbox.cluster.serviceAccount(s.namespace, 'robot');
    await assert.rejects(connect(s, robot.credentials).get('/api/v1/nodes'), { code: 403 });
    await s.until('it is recorded', () => robot.audit.count({ verb: 'list', resource: 'nodes', code: 403 }));
    assert.equal(await s.audit.count(), 0);
  });

  scenario('starts a second cluster that shares no objects with the first', { nodes: 1 }, async (s) => {
    const { cluster, stop } = await s.sandbox.startCluster();
    s.defer(stop);
    const user = await cluster.newUser();
    assert.deepEqual(await connect(s, user.credentials).list('/api/v1/nodes'), []);
    await s.until('it keeps an audit log of its own', () => user.audit.count({ resource: 'nodes' }));
  });
});
