import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, Histogram, Registry } from 'prom-client';
import type { WorkerContext } from '../../activities/context.js';
import type { QueueCache } from '../../policy/queue/queue-cache.js';
import { messageOf } from '../../values/errors.js';
import { addGauge } from './gauges.js';
import { addMaintenanceGauges } from './maintenance-gauges.js';
import { addQueueGauges } from './queue-gauges.js';

const TEMPORAL_TIMEOUT = 3000;
/** Half of Prometheus's default for a scrape. */
const READ_TIMEOUT = 5000;
/** From a quick drain to a week in the queue. */
const BUCKETS = [5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 14_400, 86_400, 604_800];

/** Calls that overlap share one answer, so that no number of requests can load Temporal. */
function shared<T>(call: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  return () => (running ??= call().finally(() => (running = undefined)));
}

/** What a worker says of itself and its queue, from before it has reached either. */
export class Monitor {
  private readonly counters = new Registry();
  private context: WorkerContext | undefined;

  constructor(private readonly queue: string) {}

  /**
   * Counts what this worker does. Nothing is counted by two workers, so sums over workers are right. Call it before
   * the worker takes its first task.
   */
  count({ metricEvents }: WorkerContext): void {
    const steps = new Histogram({
      name: 'rebootq_step_duration_seconds',
      help: 'The time that a rebooted entry spent in each status, counted when it ends.',
      labelNames: ['step'],
      buckets: BUCKETS,
      registers: [this.counters],
    });
    // Prometheus sees no increase in a series that is born above zero.
    for (const step of ['queued', 'draining', 'rebooting']) steps.zero({ step });
    metricEvents.on('step', (step, ms) => steps.observe({ step }, ms / 1000));

    const outages = new Counter({
      name: 'rebootq_app_outages_total',
      help: 'Times that a drain or a reboot left an app with no serving pod.',
      registers: [this.counters],
    });
    metricEvents.on('outage', () => outages.inc());

    const actions = new Counter({
      name: 'rebootq_janitor_actions_total',
      help: 'Objects that a janitor changed, or failed to read or change.',
      labelNames: ['janitor', 'node', 'result'],
      registers: [this.counters],
    });
    metricEvents.on('janitor', ({ janitor, node, success }) =>
      actions.inc({ janitor, node, result: success ? 'success' : 'failure' }),
    );
  }

  /** Call it when the worker polls Temporal and its queue runs. */
  started(context: WorkerContext): void {
    this.context = context;
  }

  /** Why the worker is not ready. Empty if it is. */
  readonly problems = shared(async (): Promise<string[]> => {
    if (!this.context) return ['the worker is starting'];
    const { temporal, cache, stopping } = this.context;
    if (stopping.aborted) return ['the worker is stopping'];
    const { namespace } = temporal.options;
    const problems: string[] = [];
    await temporal
      .withDeadline(Date.now() + TEMPORAL_TIMEOUT, () =>
        temporal.workflowService.describeNamespace({ namespace }),
      )
      .catch((error) => problems.push(`Temporal does not answer: ${messageOf(error)}`));
    if (cache.failure) problems.push(`the cluster cannot be read: ${cache.failure}`);
    return problems;
  });

  /** All metrics, in Prometheus's text format. Gauges are made anew each time, so that none can be stale. */
  readonly metrics = shared(async (): Promise<string> => {
    const [problems, queueCache] = await Promise.all([this.problems(), this.readQueue()]);
    const registry = Registry.merge([this.counters]);
    registry.setDefaultLabels({ queue: this.queue });
    addGauge(registry, 'rebootq_worker_ready', '1 if /readyz passes.', problems.length === 0);
    addGauge(
      registry,
      'rebootq_queue_readable',
      '1 if this scrape read the queue.',
      queueCache !== undefined,
    );
    if (queueCache && this.context) {
      addQueueGauges(registry, queueCache);
      addMaintenanceGauges(registry, queueCache, this.context.cache.cluster.nodes);
    }
    return registry.metrics();
  });

  private async readQueue(): Promise<QueueCache | undefined> {
    const read = this.context?.reader.readIfChanged().catch(() => undefined);
    return read && Promise.race([read, sleep(READ_TIMEOUT, undefined, { ref: false })]);
  }
}
