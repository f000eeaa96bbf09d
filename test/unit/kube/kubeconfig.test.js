import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { KubeApi } from '../../../dist/activities/kube/kube-api.js';
import { loadKubeconfig } from '../../../dist/activities/kube/kubeconfig.js';

const home = mkdtempSync(join(tmpdir(), 'rebootq-test-'));
after(() => rmSync(home, { recursive: true }));

/** Writes a kubeconfig with one context, whose server is named after the file. */
function write(file, name, current) {
  const path = join(home, file);
  const config = {
    clusters: [{ name, cluster: { server: `https://${file}.invalid` } }],
    users: [{ name, user: {} }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': current,
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

const [a, b, twin, idle] = [
  write('a', 'a', 'a'),
  write('b', 'b', 'b'),
  write('twin', 'a', 'a'),
  write('idle', 'c'),
];
const [missing, broken] = [join(home, 'missing'), join(home, 'broken')];
writeFileSync(broken, 'users: [{ token: hunter2\n');

for (const [title, files, choice, expected, inPod] of [
  ['the first file sets the context', [a, b], {}, 'a'],
  ['the first file with a context sets it', [idle, b, a], {}, 'b'],
  ['the first of two clusters of one name wins', [twin, a], {}, 'twin'],
  ['a context may come from a later file', [a, b], { context: 'b' }, 'b'],
  ['a missing file among others is passed over', [missing, '', b], {}, 'b'],
  ['a named file wins over KUBECONFIG', [a], { kubeconfig: b }, 'b'],
  ["a file wins over a pod's own cluster", [a], {}, 'a', true],
  ['a pod with no file uses its own cluster', [], {}, 'own', true],
  ['no file is refused', [], {}, /no kubeconfig at .*\.kube.config/],
  [
    'a named file that is missing is refused, in a pod too',
    [a],
    { kubeconfig: missing },
    /no kubeconfig at .*missing/,
    true,
  ],
  [
    'a context with no file is refused, in a pod too',
    [],
    { context: 'b' },
    /no kubeconfig .* context "b"/,
    true,
  ],
  ['an unknown context is refused', [a], { context: 'b' }, /no cluster for the context "b"/],
  ['no current context is refused', [idle], {}, /no current context/],
  ['a broken file is refused, and not quoted', [broken, a], {}, /^Cannot read the kubeconfig (?!.*hunter2)/s],
]) {
  test(`kubeconfig: ${title}`, () => {
    Object.assign(process.env, {
      HOME: home,
      KUBECONFIG: files.join(delimiter),
      KUBERNETES_SERVICE_HOST: inPod ? 'own.invalid' : '',
      KUBERNETES_SERVICE_PORT: '443',
    });
    const load = () => new URL(loadKubeconfig(choice).cluster.server).hostname;
    if (expected instanceof RegExp) assert.throws(load, { name: 'InputError', message: expected });
    else assert.equal(load(), `${expected}.invalid`);
  });
}

test("kubeconfig: a user's tokenFile is found beside it, and sent without its newline", async (t) => {
  const server = createServer(({ headers }, reply) =>
    reply.setHeader('Connection', 'close').end(JSON.stringify({ sent: headers.authorization })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const kubeconfig = join(home, 'with-token');
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  writeFileSync(join(home, 'token'), 'abc\n');
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      clusters: [{ name: 'a', cluster }],
      users: [{ name: 'a', user: { tokenFile: 'token' } }],
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      'current-context': 'a',
    }),
  );
  assert.deepEqual(await KubeApi.load({ kubeconfig }).get('/version'), { sent: 'Bearer abc' });
});
