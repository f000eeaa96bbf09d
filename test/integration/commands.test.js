import assert from 'node:assert/strict';
import { scenario, scenarios } from '../harness/index.js';

/** Everything that Temporal keeps of a workflow, with its payloads as text. */
async function historyText(s, node) {
  const history = await (await s.temporalClient()).workflow.getHandle(s.workflowId(node)).fetchHistory();
  const textOf = (value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return value && typeof value === 'object' ? Object.values(value).map(textOf).join(' ') : String(value);
  };
  return textOf(history);
}

scenarios('how a command is called', () => {
  scenario(
    'placeholders are filled in with no shell, the environment names the node, and the log has its fields',
    { nodes: 1 },
    async (s, { w1 }) => {
      const command = [...s.rebootCommand, 'root@{address}', '$HOME; {unknown} *', '{since}', '{node}'];
      const env = { TEMPORAL_API_KEY: 'temporal-key', TEMPORAL_TLS: 'false', IPMI_USER: 'operator' };
      const worker = await s.startWorker({ reboot: { command } }, { env, args: ['--log-level', 'debug'] });
      const reason = 'kernel "6.12"; $(echo not run) {node}';
      await s.add(w1, { reason });
      const { steps } = await s.untilEntry(w1, 'rebooted');

      const { address, commands } = s.machine(w1);
      const since = Math.floor(Date.parse(steps.find(({ status }) => status === 'rebooting').at) / 1000);
      assert.deepEqual(commands[0].args, [`root@${address}`, '$HOME; {unknown} *', String(since), w1]);
      const { REBOOTQ_NODE, REBOOTQ_ADDRESS, REBOOTQ_REASON, IPMI_USER, ...rest } = commands[0].env;
      assert.deepEqual(
        [REBOOTQ_NODE, REBOOTQ_ADDRESS, REBOOTQ_REASON, IPMI_USER],
        [w1, address, reason, 'operator'],
      );
      assert.deepEqual(
        Object.keys(rest).filter((name) => name.startsWith('TEMPORAL_')),
        [],
      );

      await worker.stop();
      const { logs } = worker;
      assert.deepEqual(
        logs.filter(({ queue, level, time }) => queue !== s.queue || !level || !time),
        [],
      );
      const logged = new Set(logs.filter(({ node }) => node === w1).map(({ step }) => step));
      for (const step of ['draining', 'rebooting', 'dequeued']) assert.ok(logged.has(step), step);
      assert.ok(
        logs.some(({ source }) => source === 'temporal'),
        "Temporal's own lines are among them",
      );
    },
  );

  scenario(
    'a timeout ends the whole process group, and the node is still watched',
    { nodes: 1 },
    async (s, { w1 }) => {
      // The shell only starts the real command, which a signal to the shell alone would leave running.
      const command = ['sh', '-c', '"$@" & wait', 'sh', ...s.rebootCommand];
      await s.startWorker({ reboot: { command, commandTimeout: '3s' } });
      s.machine(w1).set({ hang: 'after', dead: true });
      await s.add(w1);
      await s.untilEntry(w1, /^RebootCommand .*reboot.command was ended after 3s/);
      await s.until('the child is dead', () => s.machine(w1).commands[0].state === 'killed');

      await s.machine(w1).revive();
      await s.untilEntry(w1, 'rebooted');
    },
  );

  scenario(
    "what is kept of a command's output is short, and no secret reaches a log, a history or an Event",
    { nodes: 1 },
    async (s, { w1 }) => {
      const secrets = ['opensesame', 'from-the-environment'];
      const script = s.file(
        'noisy.sh',
        'yes flood | head -c 5000000 >&2; echo >&2; echo "login with $2 and $BMC_PASSWORD failed" >&2; exit 3',
      );
      const worker = await s.startWorker(
        { reboot: { command: ['sh', script, '-P', secrets[0]] } },
        { env: { BMC_PASSWORD: secrets[1] }, args: ['--log-level', 'debug'] },
      );
      await s.add(w1);
      await s.untilEntry(w1, /^RebootCommand .*exited 3: login with \*\*\* and \*\*\* failed$/);

      const events = await s.until('the Event is written', async () => {
        const found = await s.api.list('/api/v1/events', { fieldSelector: `involvedObject.name=${w1}` });
        return found.some(({ reason }) => reason === 'RebootCommandFailed') && found;
      });
      const kept = [worker.stderr, await historyText(s, w1), await historyText(s), JSON.stringify(events)];
      for (const text of kept) {
        assert.match(text, /login with \*\*\*/);
        assert.ok((text.match(/flood/g) ?? []).length < 1000);
        for (const secret of [...secrets, script]) assert.ok(!text.includes(secret), secret);
      }
    },
  );
});
