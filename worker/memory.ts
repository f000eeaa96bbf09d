import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';

const V8_FLAGS = [
  // By how much a heap may grow past its live objects before its garbage is collected. V8 otherwise allows up to 300%,
  // by the memory of the machine, and most of a worker's heap is a cache that lives for ever.
  '--heap-growing-percent=15',
  // In megabytes. It is read as a thread starts, so it holds for the workflows' thread and not for this one.
  '--max-semi-space-size=4',
  // The HTTP parser and the reader of source maps are WebAssembly. To optimize them takes 40 MB, and saves next to no time.
  '--no-wasm-dynamic-tiering',
  '--no-wasm-tier-up',
];

/**
 * Has this process's heaps stay close to what they hold. It is done here and not by flags of `node`, so that it holds
 * however the worker is started. A flag that `node` was given wins. None is a limit that a cluster could outgrow.
 */
export function keepHeapsSmall(): void {
  const given = [...process.execArgv, process.env.NODE_OPTIONS].join(' ').replaceAll('_', '-');
  for (const flag of V8_FLAGS)
    if (!given.includes(flag.replace(/^--(no-)?|=.*/g, ''))) setFlagsFromString(flag);
}

const NEARLY_ALL = 0.85;
const LOOK_EVERY = 2000;

/** A container that reaches its memory limit is killed with no word in its log, so this warns once beforehand. */
export function warnNearMemoryLimit(log: Pick<Logger, 'warn'>, limit = process.constrainedMemory()): void {
  if (!limit) return;
  const mebibytes = (bytes: number): number => Math.round(bytes / 2 ** 20);
  const look = (): void => {
    const used = process.memoryUsage.rss();
    if (used < limit * NEARLY_ALL) return void setTimeout(look, LOOK_EVERY).unref();
    log.warn(
      `the worker uses ${mebibytes(used)} MiB of its memory limit of ${mebibytes(limit)} MiB, and is killed if it ` +
        'reaches it; raise the limit, which is resources.limits.memory in the Helm chart',
    );
  };
  look();
}
