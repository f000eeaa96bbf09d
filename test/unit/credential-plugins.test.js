import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { KubeApi } from '../../dist/activities/kube/kube-api.js';

/** An API whose kubeconfig has a plugin that runs `script`, against a server that echoes the credentials. */
async function withPlugin(t, script, ...args) {
  const directory = mkdtempSync(join(tmpdir(), 'rebootq-plugin-'));
  const server = createServer(({ headers }, response) => response.end(JSON.stringify(headers)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => (server.close().closeAllConnections(), rmSync(directory, { recursive: true })));
  const exec = { command: process.execPath, args: ['-e', script, directory, ...args] };
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const kubeconfig = join(directory, 'config');
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: { exec } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return { api: KubeApi.load({ kubeconfig }), directory };
}

test('requests that are made together share one run of the plugin', async (t) => {
  const script = `fs.appendFileSync(process.argv[1] + '/runs', 'x'); console.log('{"status":{"token":"abc"}}')`;
  const { api, directory } = await withPlugin(t, script);
  const replies = await Promise.all([1, 2, 3].map(() => api.get('/', { timeout: 60_000 })));
  assert.deepEqual(new Set(replies.map(({ authorization }) => authorization)), new Set(['Bearer abc']));
  assert.equal(readFileSync(join(directory, 'runs'), 'utf8'), 'x');
});

test('a plugin that waits for a login does not hang a request, and is not started again by the next', async (t) => {
  const script = `
    const [, directory] = process.argv;
    fs.appendFileSync(directory + '/runs', 'x');
    const wait = setInterval(() => {
      if (fs.existsSync(directory) && !fs.existsSync(directory + '/login')) return;
      clearInterval(wait);
      console.log('{"status":{"token":"abc"}}');
    }, 50)`;
  const { api, directory } = await withPlugin(t, script);
  await assert.rejects(api.get('/', { timeout: 200 }), /credential plugin did not answer/);
  const reply = api.get('/', { timeout: 60_000 });
  writeFileSync(join(directory, 'login'), '');
  assert.equal((await reply).authorization, 'Bearer abc');
  assert.equal(readFileSync(join(directory, 'runs'), 'utf8'), 'x');
});

test("a plugin's failure is told without its secrets", async (t) => {
  const script = `console.error('debug\\nlogin failed for ' + process.argv[3]); process.exit(1)`;
  const { api } = await withPlugin(t, script, 'password', 'Hunter2-secret');
  await assert.rejects(api.get('/', { timeout: 60_000 }), /could not be had: .* for \*\*\*$/);
});
