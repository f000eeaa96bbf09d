import assert from 'node:assert/strict';
import { connectTemporal } from '../../dist/client/connection.js';
import { nodeManifest, nodeStatus } from '../../dist/sandbox/simulator/node-object.js';
import { scenario } from '../harness/index.js';
import { makeCertificates, startTlsProxy } from '../harness/tls-proxy.js';

const SERVER_NAME = 'temporal.example.com';
const API_KEY = 'key-0123456789';

scenario(
  'two clusters with a node of one name share a namespace, one through mTLS and one with an API key',
  { nodes: ['w1'], timeoutMs: 300_000 },
  async (s, { w1 }) => {
    const address = s.sandbox.description.temporalAddress;
    const certificates = makeCertificates(s.directory, SERVER_NAME);
    const mutual = await startTlsProxy(address, certificates, { mutual: true });
    const keyed = await startTlsProxy(address, certificates, { apiKey: API_KEY });
    const temporal = await connectTemporal({ connectionOptions: { address }, namespace: 'other' });
    const queues = [s.queue, `${s.queue}-b`];
    s.defer(async () => {
      for (const proxy of [mutual, keyed]) proxy.close();
      await Promise.allSettled(
        queues.map((name) => temporal.workflow.getHandle(`rebootq:${name}`).terminate()),
      );
      await temporal.connection.close();
    });
    const tls = {
      TEMPORAL_NAMESPACE: 'other',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: certificates.ca.cert,
      TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
      REBOOTQ_REQUEST_TIMEOUT: '60s',
    };
    const withCertificate = {
      ...tls,
      TEMPORAL_ADDRESS: mutual.address,
      TEMPORAL_TLS_CLIENT_CERT_PATH: certificates.client.cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: certificates.client.key,
    };
    const withKey = {
      ...tls,
      TEMPORAL_ADDRESS: keyed.address,
      TEMPORAL_API_KEY: API_KEY,
      REBOOTQ_QUEUE: queues[1],
    };

    const { cluster, stop } = await s.sandbox.startCluster();
    s.defer(stop);
    const facts = { ready: true, bootID: 'first', kernel: '6.1' };
    await cluster.api.create(nodeManifest({ name: w1, address: '127.0.0.2' }, facts));
    const rebootThere = s.command(async () => {
      const status = nodeStatus({ ...facts, bootID: 'second' });
      await cluster.api.patch(`/api/v1/nodes/${w1}/status`, { status }, 'strategic');
    });
    const KUBECONFIG = s.kubeconfig(await cluster.newUser());
    const [there] = await Promise.all([
      s.startWorker(
        { nodeSelector: '', reboot: { command: rebootThere.argv } },
        { env: { ...withKey, KUBECONFIG } },
      ),
      s.startWorker({}, { env: withCertificate }),
    ]);

    const succeeds = async (env) => {
      const { code, stderr } = await s.cli('add', w1, '--wait', { env });
      assert.equal(code, 0, stderr);
    };
    await succeeds(withKey);
    assert.deepEqual([rebootThere.calls.length, s.witness.reboots], [1, []]);
    await succeeds(withCertificate);
    assert.deepEqual([rebootThere.calls.length, s.witness.reboots], [1, [w1]]);
    for (const name of queues) await temporal.workflow.getHandle(`rebootq:${name}:${w1}`).result();
    await assert.rejects(
      (await s.temporalClient()).workflow.getHandle(s.workflowId()).describe(),
      /not found/i,
    );

    for (const { env } of [rebootThere.calls[0], s.machine(w1).commands[0]]) {
      assert.equal(env.REBOOTQ_NODE, w1);
      assert.deepEqual(
        Object.keys(env).filter((name) => name.startsWith('TEMPORAL_')),
        [],
      );
    }
    assert.ok(!there.stderr.includes(API_KEY));

    for (const [env, advice] of [
      [{ ...withKey, TEMPORAL_API_KEY: 'expired-key' }, /refused the credentials.*\nCheck TEMPORAL_API_KEY/],
      [{ ...tls, TEMPORAL_ADDRESS: mutual.address }, /TEMPORAL_TLS_CLIENT_CERT_PATH/],
      [
        { ...withKey, TEMPORAL_TLS_SERVER_CA_CERT_PATH: '' },
        /TLS failed.*\nCheck TEMPORAL_TLS_SERVER_CA_CERT_PATH/,
      ],
    ]) {
      const { code, stderr } = await s.cli('status', { env });
      assert.equal(code, 1);
      assert.match(stderr, advice);
      assert.doesNotMatch(stderr, /expired-key|key-0123/);
    }
  },
);
