import { after, describe, test } from 'node:test';
import { Sandbox } from '../../dist/sandbox/control-plane/sandbox.js';
import { exitOnSignals } from '../../dist/sandbox/signals.js';
import { Fixture } from './fixture.js';
import { postMortem } from './verdict.js';

export { isReady } from '../../dist/sandbox/kube/objects.js';
export { program } from '../../dist/sandbox/programs.js';
export { freePort } from '../../dist/worker/programs/free-port.js';

let opened;

/** The sandbox that `REBOOTQ_SANDBOX` names, or else one that lives as long as this test file. */
export function sandbox() {
  return (opened ??= Sandbox.open());
}

exitOnSignals();
after(async () => (await opened?.catch(() => undefined))?.close());

/** A group whose scenarios run side by side. Those outside a group run one after another. */
export function scenarios(title, body) {
  describe(title, { concurrency: Number(process.env.REBOOTQ_TEST_CONCURRENCY ?? 2) }, body);
}

/**
 * A test with nodes, a namespace and a queue of its own. `body` gets the fixture, and the nodes' full names by
 * their short ones. Afterwards the witness judges what happened, and all of it is removed.
 */
export function scenario(title, options, body) {
  const { timeoutMs = 180_000 } = options;
  test(title, async (t) => {
    const s = await Fixture.open(await sandbox(), options);
    let timer;
    // The runner's own timeout would leave the workers running, and tell nothing of what they did.
    const timeout = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`The scenario took over ${timeoutMs / 1000} s.`)), timeoutMs);
    });
    try {
      await Promise.race([body(s, s.names, t), timeout]);
      await s.verify();
    } catch (error) {
      t.diagnostic(postMortem(s));
      await s.close().catch((failure) => t.diagnostic(`Cleaning up failed too: ${failure.message}`));
      throw error;
    } finally {
      clearTimeout(timer);
    }
    await s.close();
  });
}
