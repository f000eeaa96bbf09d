import { DecisionLoop } from '../../../dist/activities/queue/decision-loop.js';

/** Runs the worker's decision loop on a world that does not change. `wait` is called when it would wait to be woken. */
export function runLoop(world, wait) {
  const { queue, cluster, settings, meta, open } = world.input;
  const wakeOn = (_, wakeup) => ({
    wait: (signal, until) => (wakeup.rung ? wakeup.wait(signal, until) : wait(until)),
    [Symbol.dispose]() {},
  });
  const context = {
    ...{ queue, settings, clock: { now: () => world.now }, api: { ping: async () => {} } },
    cache: { cluster, live: true, confirm: async () => {}, wakeOn },
  };
  return new DecisionLoop(context, { meta, open, watched: [] }, new AbortController().signal, {
    guards: { holdQueue: () => [], holdNode: () => [] },
    jobs: [],
    taints: { want() {} },
    explainClock: { nextAt: Infinity },
    pacer: { nextAt: Infinity },
    shortages: new Map(),
  }).run();
}
