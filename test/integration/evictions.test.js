import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

const evictionOf = (pod) => new RegExp(`^POST \\S+/pods/${pod}/eviction`);
const sentFor = (proxy, pod) => proxy.requests.filter(({ url }) => url.includes(`/pods/${pod}/eviction`));
const codesFor = (proxy, pod) => sentFor(proxy, pod).map(({ code }) => code);
const remove = (s, pod) => s.api.delete(s.path('pods', pod), { gracePeriodSeconds: 0 });
const because = (reason, message, details) => ({ details: { causes: [{ reason, message }], ...details } });

scenarios('replies to an eviction', () => {
  scenario(
    'each reply but that of a closed budget is waited out or tried again, and none leads to a deletion',
    { nodes: 2, settings: { drain: { protectedNamespaces: false } } },
    async (s, { w1, w2 }) => {
      const proxy = await s.apiProxy();
      const pods = ['gone', 'replaced', 'conflicted', 'stale', 'throttled', 'doomed', 'broken'];
      await Promise.all([s.startWorker(), ...pods.map((name) => s.pod(name, { on: w1 }))]);
      const moveAway = (name) => remove(s, name).then(() => s.pod(name, { on: w2, wait: false }));
      const stale = because(
        'DisruptionBudget',
        'The disruption budget is still being processed by the server.',
        {
          retryAfterSeconds: 10,
        },
      );
      proxy.before(evictionOf('gone'), () => remove(s, 'gone'));
      proxy.before(evictionOf('replaced'), () => moveAway('replaced'));
      proxy.reply(evictionOf('conflicted'), 409, { times: 1 });
      proxy.reply(evictionOf('stale'), 429, { times: 2, ...stale });
      proxy.reply(evictionOf('throttled'), 429, { times: 1, headers: { 'retry-after': '2' } });
      proxy.reply(evictionOf('doomed'), 403, because('NamespaceTerminating'));
      const broken = proxy.reply(evictionOf('broken'), 503, { message: 'etcd is on fire' });
      await s.add(w1);

      await s.untilEntry(w1, /^Eviction \S+\/broken .*etcd is on fire/);
      await s.until('it is tried again', () => broken.hits > 1);
      broken.remove();
      const left = await s.untilEntry(
        w1,
        ({ blockers }) =>
          blockers.length === 1 && blockers[0].kind === 'Pod' && /doomed/.test(blockers[0].object),
      );
      assert.equal(left.status, 'draining');
      await remove(s, 'doomed');
      await s.untilEntry(w1, 'rebooted');

      assert.deepEqual(codesFor(proxy, 'gone'), [404]);
      assert.deepEqual(codesFor(proxy, 'replaced'), [409]);
      assert.equal((await s.getPod('replaced')).metadata.deletionTimestamp, undefined);
      assert.deepEqual(codesFor(proxy, 'conflicted'), [409, 201]);
      assert.deepEqual(codesFor(proxy, 'stale'), [429, 429, 201]);
      assert.deepEqual(codesFor(proxy, 'doomed'), [403]);
      const [refused, accepted] = sentFor(proxy, 'throttled');
      assert.ok(accepted.at - refused.at >= 2000, 'Retry-After is honoured');
      assert.equal(await s.audit.count({ verb: 'delete' }), 0);

      const requests = proxy.requests
        .filter(({ url }) => url.includes('/pods/stale'))
        .map(({ method }) => method);
      assert.deepEqual(requests, ['POST', 'GET', 'POST', 'GET', 'POST'], 'the UID is read before each retry');
    },
  );

  scenario(
    "a budget's refusal is waited out in a protected namespace, and in another the pod is deleted by UID",
    { nodes: 1, settings: { drain: { protectedNamespaces: 'tier!=scratch' } } },
    async (s, { w1 }) => {
      const [proxy, scratch] = await Promise.all([
        s.apiProxy(),
        s.addNamespace('scratch', { tier: 'scratch' }),
      ]);
      const [loose] = await Promise.all([
        s.pod('loose', { on: w1, namespace: scratch, budget: { minAvailable: 1 } }),
        s.pod('guarded', { on: w1, budget: { minAvailable: 0 } }),
        s.startWorker(),
      ]);
      const budget = s.path('poddisruptionbudgets', 'guarded');
      const demand = async (minAvailable) => {
        const { metadata } = await s.api.patch(budget, { spec: { minAvailable } });
        const isCurrent = async () =>
          (await s.api.get(budget)).status.observedGeneration === metadata.generation;
        await s.until('the budget is worked out', isCurrent);
      };
      proxy.before(evictionOf('guarded'), () => demand(1));
      await s.add(w1);

      await s.until('the loose pod has gone', async () => !(await s.getPod('loose', scratch)));
      await s.untilEntry(w1, /^DisruptionBudget \S+\/guarded /);
      await s.until('the eviction is refused', () => codesFor(proxy, 'guarded')[0]);
      assert.deepEqual(codesFor(proxy, 'guarded'), [429]);

      await demand(0);
      assert.equal((await s.untilEntry(w1, 'rebooted')).drainAttempts, 0);
      assert.deepEqual(codesFor(proxy, 'guarded'), [429, 201]);
      assert.deepEqual(codesFor(proxy, 'loose'), [429]);
      const deleted = await s.audit.read({ verb: 'delete' });
      assert.deepEqual(
        deleted.map(({ name, body }) => [name, body.preconditions]),
        [['loose', { uid: loose.metadata.uid }]],
      );
    },
  );

  scenario(
    'case 8: a pod under two budgets has both named, before the cordon or as soon as the second appears',
    { nodes: 2, settings: { drain: { backoff: { initial: '1h', max: '1h' } } } },
    async (s, { w1, w2 }) => {
      const proxy = await s.apiProxy();
      const open = { minAvailable: 0 };
      await Promise.all([s.pod('early', { on: w1, budget: open }), s.pod('late', { on: w2, budget: open })]);
      await Promise.all([s.budget('early-too', { app: 'early', ...open }), s.startWorker()]);
      proxy.before(evictionOf('late'), () => s.budget('late-too', { app: 'late', ...open }));
      await s.add(w1, w2);

      await s.untilEntry(w1, /^MultipleBudgets .*budgets \S+\/early and \S+\/early-too/);
      await s.untilEntry(w2, ({ backoffUntil }) => backoffUntil);
      await s.untilEntry(w2, /^MultipleBudgets .*budgets \S+\/late and \S+\/late-too/);
      assert.ok(!s.witness.wasOut(w1));
      assert.deepEqual([sentFor(proxy, 'early').length, sentFor(proxy, 'late').length], [0, 1]);

      await s.api.delete(s.path('poddisruptionbudgets', 'early-too'));
      await s.untilEntry(w1, 'rebooted');
    },
  );

  scenario(
    "case 11: a webhook's denial is shown, whatever its code, and the drain ends when its operator removes the pod",
    { nodes: 1, settings: { drain: { protectedNamespaces: false } } },
    async (s, { w1 }) => {
      const codes = [400, 403, 404, 429, 500];
      await Promise.all([
        s.startWorker(),
        s.webhook(({ name }) => ({ code: Number(name.slice(3)), message: `${name} is migrating` })),
        ...codes.map((code) => s.pod(`vm-${code}`, { on: w1 })),
      ]);
      await s.add(w1);
      for (const code of codes) await s.untilEntry(w1, new RegExp(`^Eviction .*vm-${code} is migrating`));

      await Promise.all(codes.map((code) => remove(s, `vm-${code}`)));
      assert.equal((await s.untilEntry(w1, 'rebooted')).drainAttempts, 0);
      assert.equal(await s.audit.count({ verb: 'delete' }), 0);
    },
  );
});
