import assert from 'node:assert/strict';
import { scenario } from '../harness/index.js';

const COOLDOWN = 6000;
const patched = { labels: { patched: 'true' } };

scenario(
  'case 21: a broken autoAdd.command is not a yes, and a yes for ever is one reboot per cooldown',
  {
    nodes: { always: patched, no: patched, broken: patched, hung: patched, other: {} },
    allow: { reboots: { always: 2 } },
    timeoutMs: 400_000,
  },
  async (s, { always, no, broken, hung, other }) => {
    const check = s.command(({ args }) => {
      const replies = {
        // It says yes until the test has seen enough.
        [always]: { code: s.machine(always).commands.length < 2 ? 0 : 1 },
        [no]: { code: 1 },
        [broken]: { code: 255, stdout: 'true\n', stderr: 'No route to host\n' },
        [hung]: new Promise(() => {}),
      };
      return replies[args.at(-1)];
    });
    const autoAdd = {
      selector: 'patched=true',
      command: check.argv,
      commandTimeout: '2s',
      interval: '1s',
      cooldown: `${COOLDOWN}ms`,
    };
    const worker = await s.startWorker({ autoAdd });

    const first = await s.untilEntry(always, 'rebooted');
    assert.equal(first.requestedBy, 'autoAdd');
    const second = await s.untilEntry(always, ({ index, outcome }) => index > first.index && outcome);
    assert.equal(second.outcome, 'rebooted');
    const asked = (node) => check.calls.filter(({ args }) => args.at(-1) === node).map(({ at }) => at);
    const rebootedAt = s.witness.commands[0].at;
    const cooling = (at) => at > rebootedAt && at < rebootedAt + COOLDOWN;
    assert.deepEqual(asked(always).filter(cooling), []);
    assert.ok(Date.parse(second.addedAt) - Date.parse(first.lastTransitionAt) >= COOLDOWN);
    assert.deepEqual(s.witness.reboots, [always, always]);
    assert.deepEqual(asked(other), []);

    const warnings = (name) => worker.logs.filter(({ node }) => node === name).map(({ msg }) => msg);
    assert.ok(warnings(broken).includes('autoAdd.command exited 255: No route to host'));
    assert.ok(warnings(hung).includes('autoAdd.command was ended after 2s'));
    assert.deepEqual(
      warnings(no).filter((text) => text.includes('exited')),
      [],
    );

    await worker.stop();
    await s.startWorker();
    const { schedule } = await s.temporalClient();
    await assert.rejects(
      schedule.getHandle(`${s.workflowId()}:autoAdd`).describe(),
      /not found|already completed/i,
    );
  },
);
