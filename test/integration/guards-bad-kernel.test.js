import assert from 'node:assert/strict';
import { untilEvents, untilNamed } from '../harness/guard-checks.js';
import { scenario, scenarios } from '../harness/index.js';
import { webServer } from '../harness/web-server.js';

const timeoutMs = 400_000;
const isSteered = ({ spec }) => spec.taints?.some(({ key }) => key === 'rebootq/waiting') ?? false;

/** A workflow's history as text, with its payloads unpacked. */
async function historyOf(s, node) {
  const temporal = await s.temporalClient();
  const payloads = [];
  const history = await temporal.workflow.getHandle(s.workflowId(node)).fetchHistory();
  const visit = (value) => {
    if (value?.metadata && value.data instanceof Uint8Array) payloads.push(value);
    else if (typeof value === 'object' && value && !(value instanceof Uint8Array))
      Object.values(value).forEach(visit);
  };
  visit(history);
  const [codec] = temporal.options.loadedDataConverter.payloadCodecs;
  return (
    JSON.stringify(history) +
    (await codec.decode(payloads)).map(({ data }) => Buffer.from(data).toString()).join('\n')
  );
}

scenarios('a bad kernel', () => {
  const fleet = Object.fromEntries(
    Array.from({ length: 30 }, (_, i) => [`w${i + 1}`, { labels: { model: i < 20 ? 'old' : 'new' } }]),
  );
  const perModel = { limits: { maxConcurrent: 5 }, canary: { per: 'model', soak: '1s' } };
  scenario(
    "of 30 nodes in two models, with 5 slots, it costs only that model's canary",
    { nodes: fleet, settings: perModel, timeoutMs },
    async (s, { w1, w2 }) => {
      const [doomed, sound] = [s.nodes.slice(0, 20), s.nodes.slice(20)];
      for (const node of doomed) s.machine(node).set({ dead: true });
      const worker = await s.startWorker();
      await s.add(s.nodes);
      await s.untilStatus(({ progress }) => progress.outcomes.rebooted === 10, { timeoutMs });
      await s.untilEntry(w2, new RegExp(`the canary for model=old, ${w1}, must reboot`));

      await worker.stop();
      await s.startWorker({ boot: { timeout: '1s' } });
      const { reason, counts } = await s.untilStatus('halted');
      assert.match(reason, new RegExp(`^${w1} is overdue`));
      assert.deepEqual(counts, { queued: 19, draining: 0, rebooting: 1 });
      assert.deepEqual(s.witness.reboots.toSorted(), [w1, ...sound].sort());
      assert.deepEqual(
        doomed.filter((node) => s.witness.wasOut(node)),
        [w1],
      );
    },
  );

  scenario(
    'a wrong kernel halts the queue, retry and cancel work on it, and webhooks are told',
    {
      nodes: { w1: { kernel: '6.12' }, w2: {}, w3: {}, w4: { annotations: { 'rebootq/hold': 'true' } } },
      allow: { reboots: { w1: 0, w2: 2, w3: 1, w4: 0 }, abandoned: ['w3'] },
      timeoutMs,
    },
    async (s, { w1, w2, w3, w4 }) => {
      const [chat, pager, dead] = await Promise.all([
        webServer(),
        webServer(),
        webServer((response) => response.destroy()),
      ]);
      s.defer(() => [chat, pager, dead].forEach(({ close }) => close()));
      const notify = [
        { url: `${dead.url}/hooks/s3cr3t-dead` },
        { urlEnv: 'CHAT_URL', blockedAfter: '1s' },
        { url: `http://bot:s3cr3t-password@${pager.host}/`, events: ['halted'] },
      ];
      const env = { CHAT_URL: `${chat.url}/hooks/s3cr3t-chat` };
      const worker = await s.startWorker({ notify }, { env });
      const queue = await s.client();
      const posts = ({ requests }) => requests.map(({ body }) => JSON.parse(body));
      const posted = (event) =>
        s.until(`${event} is posted`, () => posts(chat).find((post) => post.event === event));

      await s.add(w1, w2, w3, w4, {
        expectKernel: '6.12',
        reason: '<!channel> @all [fix](http://x.invalid)',
      });
      await s.untilEntry(w1, 'skipped');
      await untilNamed(s, 'Kernel', /it came back with kernel 6.1.0, not 6.12/, 'queue', w2);
      const halted = await s.untilStatus('halted');
      assert.deepEqual([halted.overdue, halted.counts], [[w2], { queued: 2, draining: 0, rebooting: 1 }]);
      assert.equal(await s.isCordoned(w2), true);

      s.machine(w2).set({ kernel: '6.12' });
      await queue.retry([w2]);
      await s.untilEntry(w2, 'rebooted');
      assert.equal((await queue.status()).state, 'halted');
      assert.deepEqual(
        [w1, w3].map((node) => s.witness.wasOut(node)),
        [false, false],
      );

      await queue.resume();
      await s.untilEntry(w3, ({ overdue }) => overdue);
      const blocked = await posted('blocked');
      await queue.cancel([w3, w4]);
      await s.untilEntry(w3, 'cancelled');
      const { spec, metadata } = await s.node(w3);
      assert.equal(spec.unschedulable, true);
      assert.match(metadata.annotations['rebootq/left-cordoned'], /kernel 6.1.0, not 6.12/);

      assert.match((await posted('finished')).text, /: 1 rebooted, 2 cancelled, 1 skipped$/);
      assert.match(blocked.text, new RegExp(`${w4} waits: .*rebootq/hold`));
      const story = posts(chat).filter(({ event }) => event !== 'blocked');
      assert.deepEqual(
        story.map(({ event, nodes }) => [event, ...nodes]),
        [['started', w2], ['overdue', w2], ['halted', w2], ['overdue', w3], ['halted', w3], ['finished']],
      );
      assert.deepEqual(Object.keys(story[0]), ['text', 'mrkdwn', 'event', 'queue', 'nodes', 'time']);
      assert.ok(
        story[0].text.endsWith('(&lt;!channel&gt; @\u200ball [fix]\u200b(http://x.invalid))'),
        story[0].text,
      );
      assert.deepEqual(
        posts(pager).map(({ event }) => event),
        ['halted', 'halted'],
      );
      assert.equal(pager.requests[0].headers.authorization, `Basic ${btoa('bot:s3cr3t-password')}`);
      await untilEvents(
        s,
        w2,
        /Warning +RebootOverdue .*not 6.12/,
        /Warning +RebootQueueHalted/,
        /Running reboot.command again/,
      );

      assert.match(worker.stderr, /could not post to notify\[0\]: the request failed/);
      assert.equal(s.machine(w2).commands[0].env.CHAT_URL, undefined);
      const histories = (await Promise.all([historyOf(s), historyOf(s, w2)])).join('\n');
      assert.match(histories, /the roll-out finished/);
      for (const secret of ['s3cr3t', chat.host, dead.host, pager.host]) {
        assert.ok(!(worker.stdout + worker.stderr + histories).includes(secret), `${secret} leaked`);
      }
    },
  );

  const oneCanary = {
    limits: { maxConcurrent: 2 },
    canary: { soak: '1h' },
    drain: { backoff: { initial: '1h', max: '1h' } },
  };
  scenario(
    'a canary is replaced until one has soaked, and only then are pods steered',
    { nodes: 6, settings: oneCanary, timeoutMs },
    async (s, { w1, w2, w3, w4, w5, w6 }) => {
      const hook = s.command(({ args }) => ({ code: args.at(-1) === w1 ? 1 : 0 }));
      const hooks = { beforeDrain: hook.argv };
      const [worker] = await Promise.all([
        s.startWorker({ hooks }),
        s.pod('stuck', { on: w2, behaviour: { stopMs: Infinity } }),
      ]);
      const queue = await s.client();
      const steered = async () =>
        (await Promise.all(s.nodes.map((node) => s.node(node))))
          .filter(isSteered)
          .map(({ metadata }) => metadata.name);

      await s.add(s.nodes);
      await s.untilEntry(w3, new RegExp(`^Canary ${w2}`));
      await queue.cancel([w2]);
      await s.untilEntry(w3, 'rebooted');
      await s.untilEntry(w4, new RegExp(`^Canary ${w3}`));
      await queue.cancel([w1]);
      await untilNamed(
        s,
        'Canary',
        new RegExp(`the canary, ${w3}, must reboot and stay healthy for 1h`),
        'queue',
        w4,
      );

      await s.machine(w3).reboot();
      assert.match((await s.untilStatus('halted')).reason, new RegExp(`^canary ${w3} rebooted unasked`));
      await queue.resume();
      await s.untilEntry(w4, 'rebooted');
      await s.untilEntry(w5, new RegExp(`^Canary ${w4}`));
      assert.deepEqual(s.witness.reboots, [w3, w4]);
      assert.deepEqual(await steered(), []);

      await worker.stop();
      s.machine(w5).set({ dead: true });
      await s.startWorker({ canary: { soak: '1s' }, limits: { maxConcurrent: 1 } });
      await s.until('the last node is steered', async () => (await steered()).join() === w6);
      await s.until('the next is down', () => s.machine(w5).state === 'down');
      await s.machine(w5).revive();
      await s.untilEntry(w6, 'rebooted');
    },
  );

  scenario(
    'soon after a reboot a blip does not halt, a fall and a reboot do, and the halt outlives the worker',
    { nodes: 3, timeoutMs },
    async (s, { w1, w2, w3 }) => {
      const worker = await s.startWorker();
      const queue = await s.client();
      await s.add(w1, w2);
      await s.untilEntry(w2, 'rebooted');

      // The blip comes first, so if it counted it would be in the reason.
      await s.machine(w1).fallOver();
      await s.machine(w1).recover();
      await s.machine(w2).fallOver();
      const fell = new RegExp(`${w2} went NotReady \\S+ after it came back`);
      await untilNamed(s, 'Halted', fell, 'queue');
      assert.ok(!(await queue.status()).reason.includes(w1));

      await Promise.all([worker.kill(), s.machine(w2).recover()]);
      await s.startWorker();
      await s.add(w3);
      await untilNamed(s, 'Halted', fell, 'queue', w3);
      assert.equal(s.witness.wasOut(w3), false);
      await queue.resume();
      await s.untilEntry(w3, 'rebooted');

      await s.machine(w1).reboot({ seenDown: false });
      assert.match((await s.untilStatus('halted')).reason, new RegExp(`^${w1} rebooted unasked`));
    },
  );
});
