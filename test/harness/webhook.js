import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { until } from '../../dist/sandbox/until.js';

const CONFIGURATIONS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
const PROBE = 'webhook-probe';
let count = 0;

/**
 * Starts a validating webhook on the creation of `resource` in a fleet's namespaces, and waits until the API
 * server calls it. `decide(request)` gets the AdmissionRequest, and returns `{ code, message }` to deny it or
 * nothing to allow it.
 */
export async function startWebhook(fleet, tls, resource, decide) {
  const requests = [];
  let probed = false;
  const server = createServer(tls, async (incoming, response) => {
    const { apiVersion, kind, request } = await json(incoming);
    const isProbe = request.name === PROBE;
    if (isProbe) probed = true;
    else requests.push(request);
    const status = (!isProbe && (await decide(request))) || undefined;
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: !status, status } }),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  const name = `${fleet.id}-${count++}`;
  const webhook = {
    name: 'guard.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(tls.cert) },
    namespaceSelector: { matchLabels: fleet.nodeLabels },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
  };
  await fleet.api.post(CONFIGURATIONS, { metadata: { name }, webhooks: [webhook] });

  const pods = `/api/v1/namespaces/${fleet.namespace}/pods`;
  const metadata = { name: PROBE };
  const [path, probe] =
    resource === 'pods'
      ? [pods, { metadata, spec: { containers: [{ name: 'main', image: 'probe' }] } }]
      : [`${pods}/${PROBE}/eviction`, { apiVersion: 'policy/v1', kind: 'Eviction', metadata }];
  await until('the webhook is in force', async () => {
    await fleet.api.post(`${path}?dryRun=All`, probe).catch(() => {});
    return probed;
  });

  async function remove() {
    await fleet.api.delete(`${CONFIGURATIONS}/${name}`);
    server.close().closeAllConnections();
  }
  return { requests, remove };
}
