// Time that jumps to the next timer whenever nothing else can run, and simulated processes that own their timers.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const nextTurn = globalThis.setImmediate;
const RealDate = Date;
const START = Date.parse('2030-01-01T00:00:00Z');
const owners = new AsyncLocalStorage();

let now = START;
/** The timers that are set, the next one last. */
let due = [];

/** Code runs only when a timer or a reply wakes it. A process that is dead gets neither, so not even a `finally` runs. */
export class Process {
  alive = true;

  /** The process whose code is running. It is undefined in the test, the servers and the machines. */
  static get current() {
    return owners.getStore();
  }

  run(code) {
    return this.alive ? owners.run(this, code) : undefined;
  }
}

/** Runs code that goes on if the calling process dies. */
export const outside = (code) => owners.run(undefined, code);

export const never = () => new Promise(() => {});

class Timer extends AsyncResource {
  #owner = Process.current;

  constructor(callback, ms, repeats) {
    super('Timer');
    Object.assign(this, { callback, ms: Math.max(0, Math.ceil(ms) || 0), repeats });
    this.refresh();
  }

  refresh() {
    this.close();
    this.at = now + this.ms;
    due.splice(due.findLastIndex(({ at }) => at > this.at) + 1, 0, this);
    return this;
  }

  fire() {
    if (this.#owner?.alive === false) return;
    if (this.repeats) this.refresh();
    this.runInAsyncScope(this.callback);
  }

  close() {
    const index = due.lastIndexOf(this);
    if (index >= 0) due.splice(index, 1);
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }

  [Symbol.dispose]() {
    this.close();
  }
}

export function sleep(ms, value, { signal } = {}) {
  return new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error('The operation was aborted', { cause: signal.reason });
      reject(Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' }));
    };
    const wake = () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    };
    const timer = new Timer(wake, Math.max(1, ms));
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort, { once: true });
  });
}

/** Replaces this process's clocks and timers for good. */
export function fakeTime() {
  const clear = (timer) => timer?.close();
  Object.assign(globalThis, {
    setTimeout: (callback, ms, ...args) => new Timer(() => callback(...args), Math.max(1, ms)),
    setInterval: (callback, ms) => new Timer(callback, Math.max(1, ms), true),
    setImmediate: (callback) => new Timer(callback, 0),
    clearTimeout: clear,
    clearInterval: clear,
    clearImmediate: clear,
    Date: new Proxy(RealDate, { construct: (_, args) => new RealDate(...(args.length > 0 ? args : [now])) }),
  });
  RealDate.now = () => now;
  performance.now = () => now - START;
  timers.setTimeout = sleep;
  timers.setImmediate = (value) => new Promise((resolve) => new Timer(() => resolve(value), 0));
  syncBuiltinESMExports();
}

/** Lets time pass until `work` has settled. Each call starts at the same time of day with no timers, so runs repeat exactly. */
export function inFakeTime(work) {
  const HOUR = 3_600_000;
  const start = (now = START + Math.ceil((now - START) / (24 * HOUR)) * 24 * HOUR);
  due = [];
  return new Promise((resolve, reject) => {
    let settled = false;
    // With no timer, only a real wait can go on, such as an import.
    let idleTurns = 0;
    const turn = () => {
      if (settled) return;
      const timer = due.pop();
      idleTurns = timer ? 0 : idleTurns + 1;
      if (idleTurns > 1e6 || now - start > HOUR) return reject(new Error('The run is stuck.'));
      nextTurn(turn);
      now = timer?.at ?? now;
      timer?.fire();
    };
    nextTurn(turn);
    work()
      .finally(() => (settled = true))
      .then(resolve, reject);
  });
}
