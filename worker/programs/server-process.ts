import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** How to run a server, and how to tell that it is ready. */
export interface ServerOptions {
  path: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  /** Gets the server's output, appended. */
  logFile: string;
  /** Asked again and again until it says yes. Throwing is a no. */
  isReady?: () => Promise<boolean>;
  /** How long it may take to be ready. Default: two minutes. */
  startLimitMs?: number;
}

/** A running server. It never outlives this process, even one that is killed. */
export interface ServerProcess {
  pid: number;
  /** Resolves, with words such as `exit code 1`, when the server has ended for any reason. */
  exited: Promise<string>;
  /** Sends the signal, then SIGKILL if that is not enough, and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const START_LIMIT_MS = 120_000;
const STOP_LIMIT_MS = 5_000;

/** Starts a server and waits until it is ready. If it never is, the error quotes the end of its log. */
export async function startServer(options: ServerOptions): Promise<ServerProcess> {
  const {
    path,
    args,
    env,
    logFile,
    isReady = () => Promise.resolve(true),
    startLimitMs = START_LIMIT_MS,
  } = options;
  const log = openSync(logFile, 'a');
  // Detached, so that Ctrl-C reaches only its owner, who can then stop things in order.
  const child = spawn(path, args, { env, stdio: ['ignore', log, log], detached: true });
  closeSync(log);
  tieToThisProcess(child);

  let ending: string | undefined;
  const exited = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(error.message));
    child.once('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
  }).then((how) => (ending = how));
  const stop = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<void> => {
    child.kill(signal);
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_LIMIT_MS);
    await exited;
    clearTimeout(timer);
  };

  const deadline = performance.now() + startLimitMs;
  while (child.pid === undefined || !(await isReady().catch(() => false))) {
    if (ending !== undefined || performance.now() > deadline) {
      const what = ending ? `ended as it started (${ending})` : `was not ready in ${startLimitMs / 1000} s`;
      await stop('SIGKILL');
      const tail = readFileSync(logFile, 'utf8').trim().split('\n').slice(-8).join('\n');
      throw new Error(`${basename(path)} ${what}. The end of ${logFile}:\n${tail}`);
    }
    await sleep(100);
  }
  return { pid: child.pid, exited, stop };
}

/**
 * Has `child` killed when this process ends. No handler runs on SIGKILL, so a small process waits for the
 * end of a pipe that only this one holds open.
 */
export function tieToThisProcess(child: ChildProcess): void {
  if (child.pid === undefined) return;
  const lifeline = spawn('/bin/sh', ['-c', 'read -r _; kill -9 "$1"', 'lifeline', String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  lifeline.once('error', () => process.once('exit', () => child.kill('SIGKILL')));
  child.once('exit', () => lifeline.kill('SIGKILL'));
}
