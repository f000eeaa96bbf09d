import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isFree } from '../../dist/worker/programs/free-port.js';
import { freePort, scenario } from '../harness/index.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TSC = createRequire(import.meta.url).resolve('typescript/bin/tsc');

const USER_PROGRAM = `
import { RebootQueue, type EntryView } from 'rebootq';

const queue = await RebootQueue.connect();
const entries: EntryView[] = await queue.list({ all: true });
// @ts-expect-error With no types, this would pass.
void entries[0]?.noSuchField;
console.log(JSON.stringify([(await queue.status()).state, entries.map(({ node, outcome }) => [node, outcome])]));
await queue.close();
`;

/** The embedded Temporal's UI listens 1000 above it. */
async function freePorts() {
  const port = await freePort();
  return port < 64_000 && (await isFree(port + 1000)) ? port : freePorts();
}

scenario(
  'the packed package, installed elsewhere, reboots a node on its embedded Temporal and has a typed client',
  { nodes: ['w1'], timeoutMs: 600_000 },
  async (s, { w1 }) => {
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${await freePorts()}`, REBOOTQ_REQUEST_TIMEOUT: '60s' };
    const run = async (...argv) => {
      const { code, stdout, stderr } = await s.spawn(...argv, { env }).exited;
      assert.equal(code, 0, `${argv.join(' ')} failed: ${stdout}${stderr}`);
      return stdout;
    };
    const [{ filename, files }] = JSON.parse(await run('npm', 'pack', ROOT, '--ignore-scripts', '--json'));
    const paths = files.map(({ path }) => path);
    assert.ok(paths.includes('settings.schema.json') && paths.includes('deploy/helm/rebootq/Chart.yaml'));
    assert.deepEqual(
      paths.filter((path) => /^(dist\/)?(sandbox|bench|test)\//.test(path)),
      [],
    );
    s.file('package.json', { type: 'module' });
    const flags = ['--omit=dev', '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund'];
    await run('npm', 'install', '--prefix', s.directory, ...flags, `./${filename}`);

    const bin = join(s.directory, 'node_modules/.bin/rebootq');
    const start = () => s.startWorker({}, { bin, env, args: ['--embedded', join(s.directory, 'state')] });
    const worker = await start();
    await run(bin, 'add', w1, '--wait');
    assert.deepEqual(s.witness.reboots, [w1]);
    await run(bin, 'pause');
    assert.equal((await worker.stop()).code, 0);

    s.file('user.ts', USER_PROGRAM);
    const compile = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022', 'user.ts'];
    const [restarted] = await Promise.all([start(), run(process.execPath, TSC, ...compile)]);
    assert.deepEqual(JSON.parse(await run(process.execPath, 'user.js')), ['paused', [[w1, 'rebooted']]]);
    await restarted.stop();
  },
);
