// Compiles the source, then bundles the workflows so that a worker need not do it at every start.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const inRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const { status } = spawnSync(process.execPath, [tsc, '-p', inRoot('')], { stdio: ['ignore', 2, 2] });
if (status !== 0) process.exit(status ?? 1);
if (existsSync(inRoot('dist/bin/rebootq.js'))) chmodSync(inRoot('dist/bin/rebootq.js'), 0o755);

if (existsSync(inRoot('dist/workflows/index.js'))) {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: inRoot('dist/workflows/index.js'),
    payloadConverterPath: inRoot('dist/workflows/payload-converter.js'),
    // In this order: the first must see an update's answer before the second exchanges it.
    workflowInterceptorModules: ['queue/tasks-apart', 'queue/reset', 'whole-tasks'].map((it) =>
      inRoot(`dist/workflows/${it}.js`),
    ),
    // Otherwise each of thousands of entries would evaluate its own copy of these. Temporal freezes what they export, and
    // they must keep no state: it would pass from one workflow to another.
    preloadModules: [
      'contract/markdown',
      'contract/messages',
      'contract/public-state',
      'contract/schemas',
      'contract/stored-state',
      'policy/outages/outage',
      'policy/queue/entry-protocol',
      'policy/queue/entry-status',
      'policy/queue/shortfalls',
      'upgrade/first-release/workflows/contract/messages',
      'upgrade/first-release/workflows/contract/schemas',
    ].map((module) => inRoot(`dist/${module}.js`)),
    // The map's copy of the source would be most of the bundle, which a worker holds several times over.
    webpackConfigHook: (config) => ({ ...config, devtool: 'inline-nosources-source-map' }),
    logger: new DefaultLogger('ERROR'),
  });
  // Some versions of npm build anew when they pack, while a worker may be reading this.
  writeFileSync(inRoot('dist/workflow-bundle.new'), code);
  renameSync(inRoot('dist/workflow-bundle.new'), inRoot('dist/workflow-bundle.js'));
}
