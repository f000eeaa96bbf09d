import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { freePort, scenario, scenarios } from '../harness/index.js';

const bySubject = ({ checks }) =>
  Object.fromEntries(checks.map((c) => [`${c.area} ${c.subject}`, `${c.result}: ${c.message}`]));

scenarios('doctor', () => {
  scenario('it passes a sound set-up, and runs nothing', { nodes: ['w1'] }, async (s, { w1 }) => {
    const hook = s.command();
    const { code, stdout } = await s.cli('doctor', '-c', s.settingsFile({ hooks: { afterBoot: hook.argv } }));
    assert.equal(code, 0, stdout);
    assert.match(stdout, /^ok +temporal: .* has the namespace "default"/);
    assert.match(stdout, /^ok +permission queue: get, list, watch, patch nodes;/m);
    assert.match(stdout, /^ok +command hooks.afterBoot: /m);
    assert.deepEqual([hook.calls, s.machine(w1).commands], [[], []]);
  });

  scenario('it names each thing that is missing, and no secret', { nodes: ['w1'] }, async (s) => {
    const restricted = await s.addNamespace('strict', { 'pod-security.kubernetes.io/enforce': 'baseline' });
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${restricted}`;
    const metadata = { name: 'worker' };
    await s.api.post(s.path('serviceaccounts'), { metadata });
    await s.api.post(`${rbac}/roles`, {
      metadata,
      rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['create'] }],
    });
    await s.api.post(`${rbac}/rolebindings`, {
      metadata,
      roleRef: { kind: 'Role', name: 'worker' },
      subjects: [{ kind: 'ServiceAccount', name: 'worker', namespace: s.namespace }],
    });
    const script = s.file('check.sh', '#!/bin/sh\n');
    chmodSync(script, 0o644);
    const settings = s.settingsFile({
      reboot: { pod: { namespace: restricted } },
      boot: { command: [script] },
      gates: { command: ['no-such-program'] },
      hooks: { beforeDrain: ['./missing'], afterBoot: ['sh'] },
      notify: [{ urlEnv: 'HOOK_URL' }],
    });
    const KUBECONFIG = s.kubeconfig(await s.sandbox.cluster.serviceAccount(s.namespace, 'worker'));
    const env = { KUBECONFIG, TEMPORAL_NAMESPACE: 'absent', HOOK_URL: 'hunter2' };
    const { code, json, stdout } = await s.cli('doctor', '-c', settings, '-o', 'json', { env });
    assert.deepEqual([code, json.ok], [1, false]);
    const found = bySubject(json);
    for (const [subject, pattern] of Object.entries({
      'temporal temporal': /^failed: .* has no namespace "absent"/,
      'cluster kubernetes': /^ok/,
      'cluster reboot.pod': /^failed: .* does not admit the pod: .*PodSecurity/,
      'permission queue': /^failed: .*create pods\/eviction;.* create events in default/,
      'permission reboot.pod': new RegExp(`^failed: grant the worker: delete pods in ${restricted}$`),
      'command boot.command': /^failed: .* is not an executable file/,
      'command gates.command': /^failed: there is no executable no-such-program on PATH/,
      'command hooks.beforeDrain': /^failed: .*missing does not exist/,
      'command hooks.afterBoot': /^ok/,
      'environment notify': /^failed: .*HOOK_URL/,
    }))
      assert.match(found[subject], pattern);
    assert.doesNotMatch(stdout, /hunter2/);
  });

  scenario('it reports a cluster that hangs and a Temporal that is away', { nodes: ['w1'] }, async (s) => {
    (await s.apiProxy()).hang();
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
    const { code, json } = await s.cli('doctor', '-c', s.settingsFile(), '-o', 'json', { env });
    assert.equal(code, 1);
    assert.match(bySubject(json)['cluster kubernetes'], /^failed: .*did not answer in time/);
    assert.match(bySubject(json)['temporal temporal'], /^failed: .*connection refused/);
  });
});
