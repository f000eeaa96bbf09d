// A cluster and a queue in memory, for driving selection as the worker does.
import { toBudget } from '../../../dist/policy/cluster/budget.js';
import { Cluster } from '../../../dist/policy/cluster/cluster.js';
import { toNode } from '../../../dist/policy/cluster/node.js';
import { toPod } from '../../../dist/policy/cluster/pod.js';
import { takeDecision } from '../../../dist/policy/queue/decision.js';
import { inOrder, runKey } from '../../../dist/policy/queue/entry.js';
import { emptyQueue, QueueState } from '../../../dist/policy/queue/queue-state.js';
import { takeEntryStatus } from '../../../dist/policy/queue/entry-status.js';
import { add } from '../../../dist/policy/queue/adding.js';
import { select } from '../../../dist/policy/selection/select.js';
import { steeredNodes } from '../../../dist/policy/selection/steering.js';
import { parseSettings } from '../../../dist/settings/load.js';

export class World {
  now = 1_000_000;
  cluster = new Cluster();
  queue = new QueueState(emptyQueue('epoch', this.now), () => this.now);
  holds = [];
  shortages = new Map();
  admit = () => [];
  #count = 0;

  /** Nodes are names, or an object of names to options. Those named `cp…` are control plane. */
  constructor(nodes, settings = {}) {
    this.settings = parseSettings({ reboot: { command: ['reboot'] }, ...settings });
    const named = Array.isArray(nodes) ? nodes.map((name) => [name, {}]) : Object.entries(nodes);
    for (const [name, options] of named) this.node(name, options);
  }

  node(name, { labels = {}, annotations, ready = true, cordoned, taints, allocatable } = {}) {
    const role = name.startsWith('cp') ? { 'node-role.kubernetes.io/control-plane': '' } : {};
    const node = toNode({
      metadata: { name, uid: name, labels: { ...role, ...labels }, annotations },
      spec: { unschedulable: cordoned, taints },
      status: {
        allocatable,
        nodeInfo: { bootID: 'first' },
        conditions: [{ type: 'Ready', status: ready ? 'True' : 'Unknown' }],
      },
    });
    this.cluster.nodes.set(name, node);
  }

  /** `metadata`, `spec` and `status` add to the pod's own. */
  pod(app, nodeName, options = {}) {
    const { kind = 'ReplicaSet', ready = true, phase = 'Running', readyAfter = 0 } = options;
    const name = `${app}-${this.#count++}`;
    const ownerReferences = [{ kind, name: app, controller: true }];
    const pod = toPod({
      metadata: {
        name,
        creationTimestamp: new Date(this.now),
        namespace: 'shop',
        uid: name,
        labels: { app },
        ownerReferences,
        ...options.metadata,
      },
      spec: { nodeName, ...options.spec },
      status: {
        phase,
        conditions: [
          {
            type: 'Ready',
            status: ready ? 'True' : 'False',
            lastTransitionTime: new Date(this.now + readyAfter),
          },
        ],
        ...options.status,
      },
    });
    this.cluster.setPod(pod);
    return pod;
  }

  budget(app, { allowed = 1, expected = 4, healthy = expected } = {}) {
    const status = {
      disruptionsAllowed: allowed,
      currentHealthy: healthy,
      desiredHealthy: expected - 1,
      expectedPods: expected,
    };
    const spec = { selector: { matchLabels: { app } } };
    this.cluster.setBudget(toBudget({ metadata: { namespace: 'shop', name: app }, spec, status }));
  }

  /** An app with a pod on each of the nodes, and a budget. */
  app(name, nodes, budget) {
    for (const node of nodes) this.pod(name, node);
    this.budget(name, budget);
  }

  add(nodes, options = {}) {
    const request = {
      request: `request-${this.#count++}`,
      action: 'reboot',
      priority: 0,
      reason: '',
      requestedBy: '',
      ...options,
    };
    return add(
      this.queue,
      request,
      nodes.map((node) => ({ node, uid: node, bootID: 'first' })),
    );
  }

  entry(node) {
    return [...this.queue.entries.values()].findLast((entry) => entry.node === node);
  }

  get input() {
    const { cluster, settings, now, holds, admit, queue, workers } = this;
    const open = [...queue.open.values()].sort(inOrder);
    const watched = [...queue.entries.values()].filter(({ watch }) => watch);
    return { queue: 'q', cluster, settings, now, holds, admit, workers, meta: queue.meta, open, watched };
  }

  select(explain = true) {
    return select(this.input, { explain, shortages: this.shortages });
  }

  steered() {
    return [...steeredNodes(this.input, this.select().queueBlockers)];
  }

  /** Runs a round, has the queue carry it out, and returns the nodes that started. */
  start() {
    const { starts, passedOver } = this.select(false);
    this.decide({ starts, passedOver });
    return starts.map(({ index }) => this.queue.entries.get(index).node);
  }

  decide(decision) {
    takeDecision(this.queue, { selectionRev: this.queue.meta.selectionRev, ...decision });
  }

  /** The kinds and objects of what a node waits for, its own first. */
  waits(node) {
    const { blockers, queueBlockers } = this.select();
    return [...blockers.get(this.entry(node).index), ...queueBlockers].map(
      ({ kind, object }) => `${kind} ${object}`,
    );
  }

  /** Sends a status as the entry's workflow would, with these changes to its progress. */
  report(node, changes, fields) {
    const entry = this.entry(node);
    const { index, attempt, retry } = entry;
    const at = ++this.now;
    const progress = {
      attempt,
      retry,
      phase: 'draining',
      since: at,
      blockers: [],
      ...entry.progress,
      ...changes,
    };
    const status = { key: runKey(entry, entry.generation), index, at, progress, ...fields };
    takeEntryStatus(this.queue, status);
    return status;
  }

  /** Reports that the node's command has run. */
  runCommand(node, changes) {
    const since = this.now + 1;
    return this.report(node, { phase: 'rebooting', since, mayHaveRunSince: since, ...changes });
  }

  /** Reports a failed attempt, after which the entry backs off for exactly `delay`. */
  fail(node, { cause = [], evicted = false, delay = 0 } = {}) {
    const delays = { initial: delay, max: delay };
    const status = this.report(node, { result: { kind: 'backOff', cause, evicted, delays } });
    // The queue takes up to a tenth off at random.
    const { backOff } = this.entry(node);
    if (backOff) backOff.until = this.now + delay;
    return status;
  }

  finish(node, fields) {
    const ending = { outcome: 'rebooted', note: '' };
    const result = { kind: 'done', ending, bootID: 'first', watchFor: 0, unrecovered: [], ...fields };
    return this.report(node, { result });
  }

  /** Takes every desired state to have reached its workflow, and returns how many were waiting to. */
  deliver() {
    const unsent = [...this.queue.unsent];
    for (const entry of unsent) {
      entry.sync.sentRev = entry.sync.desiredRev;
      entry.workflow = 'started';
      this.queue.touch(entry);
    }
    return unsent.length;
  }
}
