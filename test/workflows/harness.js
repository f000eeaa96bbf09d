// The built workflows on a real Temporal, with fake activities. No other file of this tier knows an activity's
// arguments or results, so the tests stay as they are when those change.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { timingOf } from '../../dist/activities/entry/timing.js';
import { withHeartbeat, withRareHeartbeat } from '../../dist/activities/heartbeat.js';
import { unlessNotFound } from '../../dist/contract/failures.js';
import { QueueReader } from '../../dist/activities/queue/queue-reader.js';
import { syncEntries } from '../../dist/activities/queue/sync-entries.js';
import { RebootQueue } from '../../dist/client/index.js';
import { Link } from '../../dist/client/link.js';
import { compression } from '../../dist/contract/compression.js';
import { activityUpdateSignal } from '../../dist/contract/messages.js';
import { entryWorkflowId, QUEUE_WORKFLOW, queueWorkflowId, taskQueueOf } from '../../dist/contract/names.js';
import { savedInput } from '../../dist/contract/stored-state.js';
import { storeHistory } from '../../dist/activities/queue/store-history.js';
import { isFirstRun } from '../../dist/policy/boot/command-run.js';
import { OUTCOMES } from '../../dist/policy/queue/entry-protocol.js';
import { holdsSlot, isQueued } from '../../dist/policy/queue/entry.js';
import { stateOf } from '../../dist/policy/queue/stops.js';
import { emptyQueue } from '../../dist/policy/queue/queue-state.js';
import { until } from '../../dist/sandbox/until.js';
import { parseSettings } from '../../dist/settings/load.js';
import { startTemporalServer } from '../../dist/worker/programs/temporal-server.js';

const QUEUE = 'test';
const BUNDLE = new URL('../../dist/workflow-bundle.js', import.meta.url);
const HEARTBEAT = 50;
const PATIENCE = { timeoutMs: Number(process.env.REBOOTQ_TEST_PATIENCE ?? 30_000), intervalMs: 100 };

/** Parsing the source map is most of a worker's start. The SDK insists on one, so it gets an empty one. */
function withoutSourceMap(code) {
  const map = { version: 3, file: 'workflow-bundle.js', sources: [], names: [], mappings: '' };
  const empty = Buffer.from(JSON.stringify(map)).toString('base64');
  return code.slice(0, code.lastIndexOf('base64,') + 'base64,'.length) + empty;
}

const settingsOf = (given) =>
  parseSettings({
    ...given,
    reboot: { command: ['true'], ...given.reboot },
    drain: { backoff: { initial: '1h', max: '1h' }, ...given.drain },
  });

const blocker = (kind, message) => ({ kind, object: 'test', message });
const aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', resolve)));

/** The activity behind each step that the tests name. */
const ACTIVITIES = {
  cordon: 'cordonNode',
  probe: 'probeBudgets',
  drain: 'drainNode',
  update: 'runUpdateHook',
  awaitTurn: 'awaitRebootTurn',
  reboot: 'runRebootCommand',
  awaitBoot: 'waitForBoot',
  release: 'releaseNode',
};

/** What each step does unless a test says otherwise. Like the real ones, they go by the fence on the node. */
const USUAL = {
  cordon: ({ node, timing }, closed = []) => {
    node.cordoned = true;
    return { kind: 'cordoned', closed, daemons: [], timing };
  },
  probe: () => ({ kind: 'done', evicted: false }),
  drain: ({ call, settings }) => ({
    kind: 'done',
    evicted: true,
    needsUpdate: settings.hooks.update && call.update !== 'done',
  }),
  update: ({ node, call }, problem) => {
    if (node.fence) return { kind: 'fenced', fence: node.fence };
    const isAsked =
      call.mode === 'again' ? call.retry > node.update.retry : call.mode === 'first' && !node.update;
    if (isAsked) {
      node.updates++;
      node.update = { retry: call.retry, problem };
    }
    return node.update
      ? { kind: 'ran', daemons: [], ...node.update }
      : { kind: 'notEmpty', why: 'not begun' };
  },
  awaitTurn: () => ({ kind: 'go' }),
  reboot: ({ node, call }) => {
    const { fence } = node;
    if (!fence || call.retry > fence.retry || (call.retry === fence.retry && call.run > fence.run))
      runCommand(node, call);
    return { kind: 'fenced', fence: node.fence };
  },
  awaitBoot: () => ({ kind: 'back', bootID: 'second', watchFor: 0, unrecovered: [] }),
  release: ({ node, call: { result, update } }) => {
    if (node.fence && result.kind !== 'done' && result.kind !== 'leftOut') return { fence: node.fence };
    if (node.update && result.kind !== 'done' && !(update && result.ending)) return { unfinished: true };
    Object.assign(node, { fence: undefined, update: undefined, cordoned: result.kind === 'leftOut' });
    return {};
  },
};

function runCommand(node, { spec, retry = 0, run = 0, since = Date.now() }) {
  const { request, bootID } = spec;
  node.commands++;
  node.fence = { request, retry, run, since, bootID, nonce: 'nonce', readiness: '', daemons: {} };
}

/** What a test can have a step do instead. */
export const answers = {
  asUsual: () => (step) => USUAL[step.name](step),

  // For any step before the command.
  hookFails: (message) => () => ({ kind: 'failed', cause: [blocker('Hook', message)] }),
  nodeEnds: (outcome, note) => () => ({ kind: 'ended', ending: { outcome, note } }),
  mustWait: (why) => () => ({ kind: 'yielded', why }),
  /** The queue does not know the workflow, as after a Reset of an entry that has ended. */
  disowned: () => () => ({ kind: 'disowned' }),

  // For `cordon`.
  budgetClosed: (message) => (step) => USUAL.cordon(step, [blocker('DisruptionBudget', message)]),
  commandHasRun: () => (step) => {
    USUAL.cordon(step);
    runCommand(step.node, step.call);
    return { kind: 'fenced', fence: step.node.fence };
  },

  // For `drain`.
  surgeFails: (app) => () => ({
    kind: 'failed',
    cause: [blocker('Surge', `${app} crashes`)],
    failedSurges: [app],
  }),

  // For `update`.
  updateFails: (problem) => (step) => USUAL.update(step, problem),
  /** For a step before the update: a workflow that this one does not know of has run it. */
  updateHasRun:
    (problem) =>
    ({ node }) => {
      Object.assign(node, { cordoned: true, updates: 1, update: { retry: 0, problem } });
      return { kind: 'yielded', why: 'its update has begun' };
    },

  // For `reboot`.
  notEmpty: (why) => () => ({ kind: 'notEmpty', why }),
  commandFails: (message) => (step) => ({
    ...USUAL.reboot(step),
    failure: blocker('RebootCommand', message),
  }),
  unstartable: (why) => () => ({ kind: 'yielded', why, halt: true }),
  declined: (why) => () => ({ kind: 'declined', why }),

  // For `awaitBoot`.
  wrongKernel:
    (why) =>
    ({ node }) => {
      node.script.awaitBoot.unshift(waits(why, { kind: 'Kernel' }));
      return { kind: 'failed', why, blockers: [blocker('Kernel', why)] };
    },

  // For `release`.
  /** A call that was given up on ran the command after all. */
  findsFence: () => (step) => {
    runCommand(step.node, step.call);
    return USUAL.release(step);
  },
};

const WAITS_FOR = {
  update: 'Update',
  probe: 'DisruptionBudget',
  drain: 'Pod',
  reboot: 'RebootCommand',
  awaitBoot: 'Boot',
};

/**
 * An answer that says what it waits for, until the test calls its `finish` or the workflow stops it. With
 * `slowToStop` it only notes the request to stop, as a drain does while an eviction is on its way.
 * `settings` reach the entry's timers as the wait begins, so a short timeout cannot catch another step on a busy machine.
 * For `excusedFor` milliseconds the wait does not count toward `drain.timeout`.
 * With `beforeFence` the reboot step waits in its last check, and has not started the command.
 */
export function waits(message, { kind, slowToStop = false, beforeFence = false, settings, excusedFor } = {}) {
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const answer = async (step) => {
    const { name, signal, over, say } = step;
    const blockers = message ? [blocker(kind ?? WAITS_FOR[name], message)] : [];
    // A command that hangs has been started.
    if (name === 'reboot' && !beforeFence) USUAL.reboot(step);
    if (message) await say(blockers, settings, excusedFor);
    answer.begun = true;
    const stopped = aborted(signal).then(() => (answer.askedToStop = true));
    await Promise.race([finished, over, ...(slowToStop ? [] : [stopped])]);
    if (signal.aborted && (name === 'probe' || name === 'drain'))
      return { kind: 'waiting', blockers, evicted: name === 'drain' };
    signal.throwIfAborted();
    return USUAL[name]?.(step);
  };
  return Object.assign(answer, { finish, begun: false, askedToStop: false });
}

class FakeNode {
  /** The steps that have begun. `close` is the end of an entry that holds no slot, and touches no node. */
  steps = [];
  cordoned = false;
  /** How often the reboot command has run. */
  commands = 0;
  /** How often the update has run. */
  updates = 0;
  /** For each reboot command, whether it was asked for as the first, which has the full last check. */
  askedAsFirst = [];
  /** For each drain, the apps that it was told not to surge. */
  withoutSurge = [];
  script = {};

  constructor(name) {
    this.name = name;
  }

  /** Gives the next calls of a step their answers, and returns the first. */
  on(step, ...given) {
    (this.script[step] ??= []).push(...given);
    return given[0];
  }
}

/** One run of the queue, with its nodes. */
class Fixture {
  /** The typed client. */
  queue = new RebootQueue(temporal, { queue: QUEUE, requestTimeout: '30s' });
  /** The nodes, in the order in which their cordons began. */
  started = [];
  mostCordoned = 0;
  notices = [];
  /** How long a decision waits before it calls the queue idle, and the signal of the wait that then follows. */
  idleAfter = Infinity;
  idleWait;
  idleFailures = 0;
  #nodes;
  #context;
  #end = new AbortController();
  #over = aborted(this.#end.signal);
  #lastDecision;

  constructor(nodes, given = {}) {
    const settings = settingsOf(given);
    this.slots = given.limits?.maxConcurrent ?? 1;
    this.#nodes = new Map(nodes.map((node) => [node.name, node]));
    const reader = new QueueReader(new Link(temporal, QUEUE, 10_000));
    const quiet = { events: { write() {} }, log: { info() {} } };
    this.#context = { queue: QUEUE, settings, temporal, reader, ...quiet, searchable: false };
  }

  add(nodes, options) {
    return this.queue.add(
      [nodes].flat().map(({ name }) => name),
      options,
    );
  }

  /** The workflow of a node's entry, or with none that of the queue. */
  workflow(node) {
    return temporal.workflow.getHandle(node ? entryWorkflowId(QUEUE, node.name) : queueWorkflowId(QUEUE));
  }

  /** Temporal's Reset of the queue, to its last workflow task. */
  async resetQueue() {
    const { events } = await this.workflow().fetchHistory();
    await temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: queueWorkflowId(QUEUE) },
      workflowTaskFinishEventId: events.findLast((it) => it.workflowTaskCompletedEventAttributes).eventId,
      requestId: `reset-${tests}`,
    });
  }

  until(description, probe) {
    return until(description, probe, PATIENCE);
  }

  /** Waits for a status, an outcome, a blocker's message or a predicate. Returns what `describe` gave. */
  async untilEntry(node, wanted) {
    const fits = (entry) => {
      if (typeof wanted === 'function') return wanted(entry);
      if (wanted instanceof RegExp) return entry.blockers.some(({ message }) => wanted.test(message));
      if (entry.status !== 'dequeued') return entry.status === wanted;
      // The queue may hear of the end before the entry's own steps show it.
      return entry.outcome === wanted && entry.steps.at(-1).status === 'dequeued';
    };
    // Waiting for a workflow to close costs Temporal far less than asking again and again.
    if (OUTCOMES.includes(wanted)) {
      await this.until(`${node.name} has begun`, () => node.steps.length > 0);
      const deadline = Date.now() + PATIENCE.timeoutMs;
      await temporal.withDeadline(deadline, () => this.workflow(node).result()).catch(() => {});
    }
    return this.until(`${node.name} fits ${wanted}`, async () => {
      const entry = await this.queue.describe(node.name);
      if (fits(entry)) return entry;
      throw new Error(inspect({ ran: node.steps, entry }, { depth: 3 }));
    });
  }

  untilState(state) {
    return this.until(`the queue is ${state}`, async () => {
      const status = await this.queue.status();
      return status.state === state && status;
    });
  }

  untilNotice(event) {
    return this.until(`${event} is notified`, () => this.notices.find((notice) => notice.event === event));
  }

  /** The steps that an entry has asked for and that have not ended, once it has handled all that was sent to it. */
  async pendingSteps(node) {
    await this.workflow(node).query('__stack_trace');
    const { pendingActivities } = (await this.workflow(node).describe()).raw;
    return pendingActivities.map(({ activityType }) =>
      Object.keys(ACTIVITIES).find((step) => ACTIVITIES[step] === activityType.name),
    );
  }

  activities = {
    resolveNodes: ({ target }) => ({
      nodes: target.nodes.map((node) => ({ node, uid: `uid-${node}`, bootID: 'first' })),
      warnings: [],
      moreWarnings: 0,
    }),
    decideNext: (idle) => (idle ? this.#waitIdle() : this.#decide()),
    syncEntries: (deliveries) => syncEntries(this.#context, deliveries, this.#end.signal),
    storeHistory: (records) => storeHistory(this.#context, records),
    notify: (notices) => void this.notices.push(...notices),
  };

  #waitIdle() {
    return withRareHeartbeat(temporal, (signal) => {
      this.idleWait = signal;
      if (this.idleFailures-- > 0) throw new Error('the worker is lost');
      return Promise.race([aborted(signal), this.#over]).then(() => ({ selectionRev: -1 }));
    });
  }

  /** Grants free slots in order, and ends back-offs that are over. The queue asks again whenever it moves on. */
  async #decide() {
    this.#lastDecision?.abort();
    const own = (this.#lastDecision = new AbortController());
    const { meta, open } = await this.#context.reader.read();
    const { selectionRev } = meta;
    if (!meta.surveyed) return { selectionRev, survey: { lost: [] } };
    const free = stateOf(meta) !== 'running' ? 0 : this.slots - open.filter(holdsSlot).length;
    const ready = open
      .filter((entry) => isQueued(entry) && !entry.backOff && entry.workflow !== 'idInUse')
      .slice(0, free);
    const slot = { controlPlane: false, groups: {}, budgets: [] };
    if (ready.length > 0) return { selectionRev, starts: ready.map(({ index }) => ({ index, slot })) };
    const [next] = open.filter(({ backOff }) => backOff).sort((a, b) => a.backOff.until - b.backOff.until);
    const signal = AbortSignal.any([own.signal, this.#end.signal]);
    const wait = next ? Math.max(0, next.backOff.until - Date.now()) : Math.min(this.idleAfter, 2 ** 30);
    const conclusion = next ? { backOffsOver: [next.index] } : { idle: true };
    return sleep(wait, { selectionRev, ...conclusion }, { signal }).catch(() => ({
      selectionRev: -1,
    }));
  }

  async step(name, call, signal) {
    const node = this.#nodes.get(call.spec.node);
    const timing = timingOf(this.#context.settings);
    if (call.result?.kind === 'neverStarted') {
      node.steps.push('close');
      await node.script.close?.shift()?.({ name, node, call, signal, over: this.#over });
      return {};
    }
    // After a wrong kernel the wait for the boot goes on in a second call.
    if (!call.overdue || node.steps.at(-1) !== name) node.steps.push(name);
    if (name === 'reboot') node.askedAsFirst.push(isFirstRun(call));
    if (name === 'cordon') this.started.push(node);
    if (name === 'drain') node.withoutSurge.push(call.withoutSurge ?? []);
    const say = (blockers, given, excusedFor) =>
      this.workflow(node).signal(activityUpdateSignal, {
        key: call.key,
        call: call.call,
        blockers,
        excusedFor,
        timing: given ? { ...timingOf(settingsOf(given)), backOff: timing.backOff } : timing,
        commandStarted: name === 'reboot' && node.fence !== undefined,
      });
    const answer = node.script[name]?.shift() ?? USUAL[name];
    const { settings } = this.#context;
    const result = await answer({ name, node, call, timing, settings, signal, say, over: this.#over });
    const cordoned = [...this.#nodes.values()].filter((each) => each.cordoned).length;
    this.mostCordoned = Math.max(this.mostCordoned, cordoned);
    return { ...{ cordon: { timing }, update: { timing }, drain: { evicted: true } }[name], ...result };
  }

  async open() {
    const options = { workflowId: queueWorkflowId(QUEUE), taskQueue: taskQueueOf(QUEUE) };
    await temporal.workflow.start(QUEUE_WORKFLOW, {
      ...options,
      args: [savedInput(QUEUE, emptyQueue(randomUUID(), Date.now()))],
    });
  }

  async close() {
    await unlessNotFound(this.workflow().terminate());
    await Promise.all(
      [...this.#nodes.values()].map((node) => unlessNotFound(this.workflow(node).terminate())),
    );
    this.#end.abort();
  }
}

let temporal;
let fixture;
const stops = [];
let tests = 0;
/** Temporal retries a workflow task that throws, so such a bug would otherwise show only as a long wait. */
const taskFailures = [];

before(async () => {
  const log = ({ message, meta }) => {
    // A task that a query has overtaken is failed on purpose.
    if (/Failing workflow task|Workflow failed/.test(message) && !/ahead of its task/.test(inspect(meta)))
      taskFailures.push(inspect(meta));
  };
  Runtime.install({
    logger: new DefaultLogger('WARN', log),
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
    shutdownSignals: [],
  });
  const directory = mkdtempSync(join(tmpdir(), 'rebootq-workflows-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
  const server = await startTemporalServer({
    dbFile: join(directory, 'temporal.db'),
    ui: false,
    args: [
      '--sqlite-pragma=synchronous=OFF',
      // Each test starts the queue under the same ID, which Temporal otherwise allows once a second.
      '--dynamic-config-value=history.workflowIdReuseMinimalInterval="0s"',
      // By default a second query during one workflow task is refused, and its client backs off for over a second.
      '--dynamic-config-value=history.MaxBufferedQueryCount=100',
      // By default a timer fires up to a second late.
      '--dynamic-config-value=history.timerProcessorMaxTimeShift="20ms"',
    ],
  });
  stops.push(() => server.stop('SIGKILL'));
  const { address } = server;
  const dataConverter = { payloadCodecs: [compression] };
  temporal = new Client({ connection: await Connection.connect({ address }), dataConverter });
  const connection = await NativeConnection.connect({ address });
  stops.push(() => Promise.all([connection.close(), temporal.connection.close()]));
  const ofQueue = (name) => (argument) => {
    const run = async () => fixture.activities[name](argument);
    // The wait of an idle queue beats by itself.
    return name === 'decideNext' && argument ? run() : withHeartbeat(run, 1500);
  };
  const ofEntry = (name) => (call) => withHeartbeat((signal) => fixture.step(name, call, signal), HEARTBEAT);
  const worker = await Worker.create({
    connection,
    dataConverter,
    taskQueue: taskQueueOf(QUEUE),
    workflowBundle: { code: withoutSourceMap(readFileSync(BUNDLE, 'utf8')) },
    // Runs the workflows in this thread, which spares loading the SDK twice.
    debugMode: true,
    activities: Object.fromEntries([
      ...Object.keys(new Fixture([]).activities).map((name) => [name, ofQueue(name)]),
      ...Object.entries(ACTIVITIES).map(([step, name]) => [name, ofEntry(step)]),
    ]),
    maxHeartbeatThrottleInterval: HEARTBEAT,
  });
  const running = worker.run();
  stops.push(() => {
    worker.shutdown();
    return running;
  });
});

after(async () => {
  for (const stop of stops.toReversed()) await stop();
});

/** A test with a new run of the queue, under the settings given. The body gets the fixture and three new nodes. */
export function behaviour(name, settings, body) {
  test(name, async () => {
    tests++;
    const nodes = ['w1', 'w2', 'w3'].map((node) => new FakeNode(`${node}-test${tests}`));
    fixture = new Fixture(nodes, settings);
    taskFailures.length = 0;
    await fixture.open();
    try {
      await body(fixture, ...nodes);
      assert.deepEqual(taskFailures, []);
    } finally {
      await fixture.close();
    }
  });
}

/** The notes of an entry's steps, one to a line. */
export const notesOf = ({ steps }) => steps.map(({ note }) => note).join('\n');

/** The statuses that an entry has had, in order. */
export const statusesOf = ({ steps }) =>
  steps.map(({ status }) => status).filter((status, i, all) => status !== all[i - 1]);
