import assert from 'node:assert/strict';
import { join } from 'node:path';
import { prometheusGuard } from '../../dist/activities/guards/prometheus.js';
import { parseSettings } from '../../dist/settings/load.js';
import { detailsOf, untilNamed } from '../harness/guard-checks.js';
import { freePort, program, scenario, scenarios } from '../harness/index.js';
import { webServer } from '../harness/web-server.js';

const timeoutMs = 400_000;
const HOUR = 3_600_000;
const rfc3339 = (ms) => new Date(ms).toISOString().replace('.000', '');
const clock = (ms) => rfc3339(ms).slice(11, 16);

/** A real Prometheus. `Watchdog` always fires; `DiskFull` fires and `SlowBurn` is pending while in `problems`. */
async function startPrometheus(s, problems) {
  const exporter = await webServer((response) =>
    response.end(['disk', 'burn'].map((name) => `problem{name="${name}"} ${+problems.has(name)}\n`).join('')),
  );
  s.defer(exporter.close);
  // Over time, so that a scrape that a busy machine misses does not clear the alerts.
  const rules = [
    { alert: 'Watchdog', expr: 'vector(1)' },
    { alert: 'DiskFull', expr: 'last_over_time(problem{name="disk"}[1h]) == 1' },
    { alert: 'SlowBurn', expr: 'last_over_time(problem{name="burn"}[1h]) == 1', for: '1h' },
  ];
  const config = s.file('prometheus.json', {
    global: { scrape_interval: '1s', evaluation_interval: '500ms' },
    rule_files: [s.file('rules.json', { groups: [{ name: 'test', rules }] })],
    scrape_configs: [{ job_name: 'test', static_configs: [{ targets: [exporter.host] }] }],
  });
  const host = `127.0.0.1:${await freePort()}`;
  const server = s.spawn(
    await program('prometheus'),
    `--config.file=${config}`,
    `--web.listen-address=${host}`,
    `--storage.tsdb.path=${join(s.directory, 'tsdb')}`,
  );
  await s.until('Prometheus is up', () => server.stderr.includes('ready to receive web requests'));
  return { url: `http://${host}`, server };
}

/** What a gate with these settings has against a start. */
async function verdictOf(prometheus) {
  const guard = prometheusGuard({
    settings: parseSettings({ reboot: { command: ['x'] }, gates: { prometheus } }),
  });
  await guard.holdQueue(true).asking;
  return guard.holdQueue(true).blockers.map(({ message }) => message);
}

scenarios('guards on a start', () => {
  scenario(
    'windows and freezes hold starts, and a node in progress is finished',
    { nodes: 2, timeoutMs },
    async (s, { w1, w2 }) => {
      const minute = Math.floor(Date.now() / 60_000) * 60_000;
      const open = [{ start: clock(minute - HOUR), end: clock(minute + HOUR) }];
      const closed = [{ start: clock(minute - HOUR), end: clock(minute) }];
      const opening = rfc3339(minute + 23 * HOUR);
      const [first] = await Promise.all([
        s.startWorker({ windows: open }),
        s.deployment('slow', { on: [w1], behaviour: { stopMs: Infinity } }),
      ]);
      await s.add(w1, w2);
      await s.untilEntry(w1, /^Pod /);

      // Windows close on whole minutes only. New settings close this one without the wait.
      await first.stop();
      const before = Date.now();
      const second = await s.startWorker({ windows: closed });
      const startUp = Date.now() - before;
      await untilNamed(
        s,
        'Window',
        new RegExp(`no window is open; the next opening is at ${opening}`),
        'queue',
        w2,
      );
      assert.deepEqual(s.witness.reboots, []);
      s.setPods('slow', { stopMs: 0 });
      await s.untilEntry(w1, 'rebooted');

      const [status, plan] = await Promise.all([s.cli('status'), s.cli('plan', '-o', 'json')]);
      assert.match(status.stdout, new RegExp(opening));
      assert.match(plan.stdout, new RegExp(opening));
      const [{ node, startsAfterSeconds }] = plan.json.nodes;
      assert.equal(node, w2);
      assert.ok(startsAfterSeconds > 22 * 3600 && startsAfterSeconds <= 23 * 3600, plan.stdout);
      assert.ok(plan.json.estimatedSeconds > startsAfterSeconds);
      assert.equal(s.witness.wasOut(w2), false);

      await second.stop();
      const frozenUntil = (end) => ({
        windows: open,
        freezes: [{ from: rfc3339(minute - HOUR), until: rfc3339(end), reason: 'year end' }],
      });
      const third = await s.startWorker(frozenUntil(minute + 23 * HOUR));
      await untilNamed(
        s,
        'Freeze',
        new RegExp(`\\(year end\\); the next opening is at ${opening}`),
        'queue',
        w2,
      );

      await third.stop();
      const thaw = Date.now() + startUp + 3000;
      await s.startWorker(frozenUntil(thaw));
      await s.untilEntry(w2, 'rebooted');
      assert.ok(s.witness.commands[1].at >= thaw);
      assert.doesNotMatch(await detailsOf(s), /freeze|window/);
    },
  );

  scenario(
    'alerts, a command and a blocking pod each hold a node, and let go',
    { nodes: 3, timeoutMs },
    async (s, { w1, w2, w3 }) => {
      const problems = new Set(['disk', 'burn']);
      const [{ url, server }] = await Promise.all([
        startPrometheus(s, problems),
        s.pod('backup', { on: w3 }),
      ]);
      let refused = w1;
      const gate = s.command(({ args }) =>
        args.at(-1) === refused ? { code: 3, stderr: 'ceph is busy\n' } : {},
      );
      const prometheus = { url, ignore: '^Watchdog$' };
      await s.startWorker({ gates: { prometheus, command: gate.argv, blockingPods: ['app=backup'] } });

      const [disk, burn, watchdog] = ['DiskFull is firing', 'SlowBurn is pending', 'Watchdog is firing'].map(
        (text) => `alert ${text}`,
      );
      await s.until('all alerts are active', async () => (await verdictOf({ url })).length === 3);
      assert.deepEqual(await verdictOf({ url: `${url}/` }), [disk, burn, watchdog]);
      assert.deepEqual(await verdictOf({ url, firingOnly: true }), [disk, watchdog]);
      assert.deepEqual(await verdictOf({ url, only: 'Disk|Burn', ignore: 'Disk' }), [burn]);
      assert.deepEqual(await verdictOf({ url, only: 'Burn', firingOnly: true }), []);
      assert.match((await verdictOf({ url: `${url}/wrong` }))[0], /cannot be read.*it answered 404/);

      await s.add(w1, w2, w3);
      await untilNamed(s, 'Alert', /alert DiskFull is firing/, 'queue', w1);
      problems.delete('disk');
      await s.untilStatus(
        ({ blockers }) =>
          blockers
            .filter(({ kind }) => kind === 'Alert')
            .map(({ message }) => message)
            .join() === burn,
      );
      server.signal('SIGSTOP');
      await untilNamed(
        s,
        'Gate',
        /Prometheus cannot be read, so the gate is closed: it did not answer in time/,
        'queue',
        w1,
      );
      assert.equal(s.witness.peak, 0);
      assert.deepEqual(gate.calls, []);

      problems.clear();
      server.signal('SIGCONT');
      await s.untilEntry(w2, 'rebooted');
      await untilNamed(s, 'Gate', /gates.command exited 3: ceph is busy/, 'queue', w1);
      await untilNamed(s, 'BlockingPod', /backup matches gates.blockingPods/, 'queue', w3);
      assert.deepEqual(
        [w1, w3].map((node) => s.witness.wasOut(node)),
        [false, false],
      );

      refused = undefined;
      await s.api.delete(s.path('pods', 'backup'));
      await s.untilEntry(w1, 'rebooted');
      await s.untilEntry(w3, 'rebooted');
    },
  );
});
