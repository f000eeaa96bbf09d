// Keeps a control plane up until it is signalled, so that many test runs can share it.
// Usage: node dist/sandbox/serve.js [DIRECTORY]
import { Sandbox } from './control-plane/sandbox.js';
import { exitOnSignals } from './signals.js';

exitOnSignals();
const { description } = await Sandbox.start({ directory: process.argv[2] });
console.log(`export REBOOTQ_SANDBOX=${description.directory}`);
console.error(`Ready, as process ${process.pid}. Temporal's UI is at ${description.temporalUiUrl}.`);
