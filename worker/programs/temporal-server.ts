import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { findProgram, type FindOptions } from './find.js';
import { freePort, isFree } from './free-port.js';
import { type ServerProcess, startServer } from './server-process.js';
import { temporal } from './temporal.js';

/** How to run a local Temporal. It listens on 127.0.0.1 only. */
export interface TemporalServerOptions extends FindOptions {
  /** The SQLite file, made if it is missing. The server's log is `<dbFile>.log`. */
  dbFile: string;
  /** Default: a free port. */
  port?: number;
  /** `false` for no UI, or its port. Default: a free port. */
  ui?: boolean | number;
  /** Namespaces to create besides `default`. */
  namespaces?: string[];
  /** More flags for `temporal server start-dev`. */
  args?: string[];
}

/** A running local Temporal. */
export interface TemporalServer extends ServerProcess {
  /** `host:port`, as `TEMPORAL_ADDRESS` takes it. */
  address: string;
  uiUrl: string | undefined;
}

/** Finds or fetches Temporal, starts its development server, and waits until it serves its namespaces. */
export async function startTemporalServer(options: TemporalServerOptions): Promise<TemporalServer> {
  const { dbFile, ui = true, namespaces = [], args = [], env = process.env } = options;
  const path = await findProgram(temporal, options);
  const port = options.port ?? (await freePort());
  const uiPort = ui === true ? await freePort() : ui;
  const httpPort = await freePort();
  for (const wanted of uiPort === false ? [port] : [port, uiPort]) {
    if (await isFree(wanted)) continue;
    throw new Error(
      `Temporal cannot listen on 127.0.0.1:${wanted}. Stop what uses that port, or pick another.`,
    );
  }
  await mkdir(dirname(dbFile), { recursive: true });

  const uiUrl = uiPort === false ? undefined : `http://127.0.0.1:${uiPort}`;
  const mustAnswer = [
    ...['default', ...namespaces].map(
      (name) => `http://127.0.0.1:${httpPort}/api/v1/namespaces/${encodeURIComponent(name)}/workflow-count`,
    ),
    ...(uiUrl ? [uiUrl] : []),
  ];
  const server = await startServer({
    path,
    args: [
      ...['server', 'start-dev', '--ip=127.0.0.1', `--port=${port}`, `--http-port=${httpPort}`],
      uiPort === false ? '--headless' : `--ui-port=${uiPort}`,
      `--db-filename=${dbFile}`,
      '--sqlite-pragma=journal_mode=WAL',
      // Partitions spread a task queue over hosts. In one process they only add hops.
      '--dynamic-config-value=matching.numTaskqueueWritePartitions=1',
      '--dynamic-config-value=matching.numTaskqueueReadPartitions=1',
      // Each shard hands out tasks 20 times a second by default, and this server has only one.
      '--dynamic-config-value=history.transferProcessorMaxPollRPS=1000',
      ...namespaces.map((name) => `--namespace=${name}`),
      ...args,
    ],
    // Those variables describe some other server, and may hold its credentials.
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('TEMPORAL_'))),
    logFile: `${dbFile}.log`,
    isReady: async () => (await Promise.all(mustAnswer.map(answers))).every(Boolean),
  });
  return { ...server, address: `127.0.0.1:${port}`, uiUrl };
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(2_000) });
  await response.arrayBuffer();
  return response.ok;
}
