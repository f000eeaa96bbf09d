import { EventEmitter, once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NativeConnection } from '@temporalio/worker';
import type { Logger } from 'pino';
import { recordRound } from '../activities/auto-add.js';
import { systemClock } from '../activities/clock.js';
import type { WorkerContext } from '../activities/context.js';
import { removeAgentLabels } from '../activities/janitors/agent-labels.js';
import { mayWatchNamespaces } from '../activities/kube/access.js';
import { ClusterCache } from '../activities/kube/cluster-cache.js';
import { EventWriter } from '../activities/kube/events.js';
import { KubeApi } from '../activities/kube/kube-api.js';
import { findWorkers } from '../activities/kube/own-pod.js';
import { recordOutages } from '../activities/outages/record-outages.js';
import { QueueReader } from '../activities/queue/queue-reader.js';
import { connectTemporal, type TemporalConfig } from '../client/connection.js';
import { RebootqError } from '../client/errors.js';
import { Link } from '../client/link.js';
import { membersOf } from '../policy/membership.js';
import { everyPoolsSettings } from '../policy/pools.js';
import type { Settings } from '../settings/schema.js';
import { InputError, messageOf } from '../values/errors.js';
import { databaseDirectory, keepHistoryLonger, startEmbedded } from './embedded.js';
import { captureTemporalLogs, createLog, type LogLevel } from './log.js';
import { warnNearMemoryLimit } from './memory.js';
import type { Monitor } from './metrics/monitor.js';
import { nudgeJanitors } from './nudges.js';
import { syncSchedules } from './schedules.js';
import { ensureSearchAttributes } from './search-attributes.js';
import { describeQueue, QueueSupervisor } from './supervisor/queue-supervisor.js';
import { createTemporalWorker } from './temporal-worker.js';
import { watchEntries } from './watch-entries.js';
import { webhookProblems } from './webhook-variables.js';

/** From SIGTERM to the end of the process, whatever still hangs. */
const STOP_WITHIN = 8500;
const QUERY_TIMEOUT = 10_000;
const FIRST_READ = 10 * 60_000;

export interface WorkerOptions {
  queue: string;
  settings: Settings;
  temporal: TemporalConfig;
  /** Start a local Temporal, with its database in this directory or the default one. */
  embedded?: string | true;
  logLevel: LogLevel;
  monitor?: Monitor;
}

/** Runs a worker until SIGTERM or SIGINT. What is wrong at its start is thrown; later faults are waited out. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { queue, settings, monitor } = options;
  const [problem] = webhookProblems(settings);
  if (problem) throw new InputError(problem);
  const log = createLog(queue, options.logLevel);
  warnNearMemoryLimit(log);
  const api = KubeApi.load();
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const cache = new ClusterCache(api);
  void cache.run(stop.signal);

  const [{ temporal, server, searchable }, workers] = await Promise.all([
    openTemporal(options, log),
    readCluster(api, cache, options, log, stop.signal),
  ]);
  captureTemporalLogs(log);
  const connection = await NativeConnection.connect(options.temporal.connectionOptions);
  const events = new EventWriter(api, log);
  const reader = new QueueReader(new Link(temporal, queue, QUERY_TIMEOUT));
  const context: WorkerContext = {
    queue,
    settings,
    clock: systemClock,
    api,
    cache,
    events,
    temporal,
    reader,
    log,
    metricEvents: new EventEmitter(),
    stopping: stop.signal,
    searchable,
    workers,
  };
  monitor?.count(context);
  const [worker] = await Promise.all([createTemporalWorker(context, connection), syncSchedules(context)]);
  nudgeJanitors(context);
  recordOutages(context);
  if (!settings.janitors.agentHealth) {
    removeAgentLabels(context).catch((error: unknown) => {
      log.warn(`could not take agentHealth's labels off: ${messageOf(error)}`);
    });
  }

  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  logClusterOutages(context);
  const running = worker.run();
  let ready = false;
  const supervising = new QueueSupervisor(context).run(() => {
    if (ready) return;
    ready = true;
    monitor?.started(context);
    watchEntries(context);
    // With `autoAdd` turned off, no round is left to clear its last failure.
    if (!settings.autoAdd) void recordRound(context, 0, [], stop.signal);
    log.info(
      {
        members: membersOf(cache.cluster, settings).length,
        cluster: api.server,
        temporal: options.temporal.connectionOptions.address,
        ui: server?.uiUrl,
      },
      'worker ready',
    );
  });

  const serverEnded = server?.exited.then(() => {
    if (!stop.signal.aborted)
      throw new RebootqError(`The embedded Temporal has stopped. Its log is ${server.dbFile}.log.`);
  });
  await Promise.race([
    running,
    supervising,
    once(stop.signal, 'abort'),
    ...(serverEnded ? [serverEnded] : []),
  ]);
  log.info('worker stopping');
  if (worker.getState() === 'RUNNING') worker.shutdown();
  await Promise.race([running.then(() => events.flush()), sleep(STOP_WITHIN - (server ? 1000 : 0))]);
  await Promise.race([server?.stop(), sleep(1000)]);
  log.info('worker stopped');
}

async function openTemporal({ embedded, queue, temporal: config }: WorkerOptions, log: Logger) {
  const server = embedded === undefined ? undefined : await startEmbedded(embedded, config);
  if (server)
    log.info({ ui: server.uiUrl, database: server.dbFile }, `embedded Temporal listens on ${server.address}`);
  if (server?.locked === false)
    log.warn(
      'the program flock is missing, so nothing keeps a second worker from corrupting the embedded database',
    );
  const temporal = await connectTemporal(config);
  // This refuses the state of a later release, before anything is written.
  await describeQueue(temporal, queue);
  if (server) await keepHistoryLonger(temporal);
  return { temporal, server, searchable: await ensureSearchAttributes(temporal, log) };
}

/** The first read of a large cluster may take minutes, so a small request first shows whether it is there. */
async function readCluster(
  api: KubeApi,
  cache: ClusterCache,
  { settings, embedded }: WorkerOptions,
  log: Logger,
  signal: AbortSignal,
): Promise<WorkerContext['workers']> {
  const directory = embedded === undefined ? undefined : databaseDirectory(embedded);
  try {
    const patiently = { timeout: 6000, retries: 'patiently' } as const;
    await api.ping(patiently);
    const selectsNamespaces = everyPoolsSettings(settings).some(
      ({ drain }) => drain.protectedNamespaces !== false && drain.protectedNamespaces.length > 0,
    );
    if (selectsNamespaces || (await mayWatchNamespaces(api, patiently))) cache.watchNamespaces(signal);
    await cache.confirm(signal, FIRST_READ);
    return await findWorkers(api, directory, log, signal);
  } catch (cause) {
    throw new RebootqError(
      `Cannot read the cluster: ${messageOf(cause)}\nCheck KUBECONFIG, or run \`rebootq doctor\`.`,
      { cause },
    );
  }
}

function logClusterOutages({ cache, log }: WorkerContext): void {
  let down = false;
  cache.subscribe(({ kind }) => {
    if (kind !== 'all' || down === (cache.failure !== undefined)) return;
    down = !down;
    if (down) log.warn(`nothing starts until the cluster can be read: ${cache.failure}`);
    else log.info('the cluster can be read again');
  });
}
