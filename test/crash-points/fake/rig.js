// The whole worker, the simulated machines and the witness in this process, on fake servers and in fake time.
// Importing this takes over the process's timers, its HTTPS and its child processes.
import childProcess from 'node:child_process';
import { EventEmitter } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeSync } from 'node:fs';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { KubeApi } from '../../../dist/activities/kube/kube-api.js';
import '../../../dist/client/index.js';
import { Commands } from '../../../dist/sandbox/simulator/commands.js';
import { parseSettings } from '../../../dist/settings/load.js';
import { runWorker } from '../../../dist/worker/run.js';
import { Fixture } from '../../harness/fixture.js';
import { rulesFor } from '../../harness/settings.js';
import { runScenario } from '../run.js';
import { nameOf } from '../writes.js';
import { ApiServer } from './api-server.js';
import { runControllers } from './controllers.js';
import { requestTo, transportTo } from './network.js';
import { Temporal } from './temporal.js';
import { fakeTime, inFakeTime, never, outside, Process, sleep } from './time.js';
import { loadWorkflows } from './workflow-vm.js';

const START_MS = 1000;
const SPAWN_MS = 5;
const ADDRESS = 'fake:7233';

const directory = mkdtempSync(join(tmpdir(), 'rebootq-crash-points-'));
process.once('exit', () => rmSync(directory, { recursive: true, force: true }));

/** The servers and the commands of the run that is under way. */
let world;

/** A command that has been started reaches its machine even if the worker dies. */
function spawn(program, args, { env, stdio }) {
  const [child, parent] = [Object.assign(new EventEmitter(), { unref() {} }), Process.current];
  const run = async () => {
    await sleep(SPAWN_MS);
    const call = { at: Date.now(), args, env, state: 'running' };
    const { code = 0, stdout = '', stderr = '' } = (await world.commands.get(program)(call)) ?? {};
    call.state = 'finished';
    parent.run(() => {
      writeSync(stdio[1], stdout);
      writeSync(stdio[2], stderr);
      child.emit('exit', code, null);
    });
  };
  if (parent.alive) void outside(run);
  return child;
}

await loadWorkflows();
childProcess.spawn = spawn;
https.request = (...args) => requestTo(world.server, ...args);
Commands.prototype.start = async () => {};
Commands.prototype.define = (name, handler) => {
  const program = `${name}-${world.commands.size}`;
  world.commands.set(program, handler);
  return [program];
};
KubeApi.load = () => new KubeApi(transportTo(world));
Connection.lazy = () => world.temporal.connection();
NativeConnection.connect = async () => ({});
Runtime.install = () => {};
Worker.create = async ({ activities }) => ({
  run() {
    const { log } = Process.current;
    world.temporal.serve({ process: Process.current, activities, log });
    return never();
  },
});
fakeTime();

/** `runWorker` in a simulated process, with as much of the sandbox's `Worker` as a scenario needs. */
class FakeWorker extends Process {
  stderr = '';
  log = (line) => (this.stderr += `${line}\n`);
  #ready;

  constructor(queue, settings) {
    super();
    const temporal = { connectionOptions: { address: ADDRESS }, namespace: 'default' };
    const run = async (started) => {
      await sleep(START_MS);
      await runWorker({ queue, settings, temporal, logLevel: 'silent', monitor: { count() {}, started } });
    };
    this.#ready = new Promise((resolve, reject) => this.run(() => run(() => resolve(this)).catch(reject)));
  }

  get running() {
    return this.alive;
  }

  ready() {
    return this.#ready;
  }

  async kill() {
    this.alive = false;
  }
}

const rigWith = (tamper) => ({
  async open(options) {
    const credentials = { url: 'https://fake', token: '' };
    const newUser = async () => ({ credentials, audit: { read: async () => world.audited } });
    const description = { directory, temporalAddress: ADDRESS };
    const s = await Fixture.open(
      { description, cluster: { api: { credentials }, newUser } },
      { ...options, id: 'fleet' },
    );
    await s.client();
    return s;
  },
  tap(s, trap) {
    const name = (request) => nameOf(request, s.fleet.prefix);
    const before = (request) => {
      request.body = tamper(request.body);
      return trap.before(name(request));
    };
    world.tap = { before, after: (request) => trap.after(name(request)) };
  },
  startWorker(s) {
    const settings = JSON.parse(readFileSync(s.settingsFile(), 'utf8'));
    s.allow(rulesFor(settings));
    s.workers.push(new FakeWorker(s.queue, parseSettings(settings)));
    return s.workers.at(-1);
  },
});

/** As `runScenario`, in a new world. `tamper` changes the body of each write, and so stands for a broken product. */
export async function runOnFakes(scenario, point, { tamper = (body) => body } = {}) {
  const signals = ['SIGTERM', 'SIGINT'].map((signal) => [signal, process.listeners(signal)]);
  world = { server: new ApiServer(), temporal: new Temporal(), commands: new Map(), audited: [] };
  runControllers(world.server);
  try {
    return await inFakeTime(() => runScenario(rigWith(tamper), scenario, point));
  } finally {
    await world.temporal.dispose();
    // A dead worker's handlers would keep Ctrl-C from ending the tests.
    for (const [signal, before] of signals)
      for (const listener of process.listeners(signal))
        if (!before.includes(listener)) process.off(signal, listener);
  }
}
