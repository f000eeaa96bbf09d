import { constants } from 'node:os';

/** Turns the signals that end a process into an ordinary exit, so that `exit` handlers clean up. */
export function exitOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }
}
