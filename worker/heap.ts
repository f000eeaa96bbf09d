import { setFlagsFromString } from 'node:v8';

/**
 * By how much a heap may grow past its live objects before its garbage is collected. V8 otherwise allows up to 300%,
 * by the memory of the machine, and most of a worker's heap is a cache that lives for ever.
 */
const GROWTH_PERCENT = 25;

/**
 * Has this process's heaps, that of the workflows' thread included, stay close to what they hold. It is done here
 * and not by a flag of `node`, so that it holds however the worker is started. It sets no limit that a cluster could outgrow.
 */
export function keepHeapsSmall(): void {
  const given = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  if (!/--heap[-_]growing[-_]percent/.test(given))
    setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
}
