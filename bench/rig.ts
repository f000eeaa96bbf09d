import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { outputOf, REBOOTQ } from '../sandbox/child.js';
import type { AuditLog } from '../sandbox/control-plane/audit-log.js';
import type { Sandbox } from '../sandbox/control-plane/sandbox.js';
import { Fleet, type FleetOptions } from '../sandbox/fleet.js';
import { writeKubeconfig } from '../sandbox/kube/kubeconfig.js';
import { clientOf } from '../sandbox/temporal-client.js';
import { until } from '../sandbox/until.js';
import type { Rules } from '../sandbox/witness/rules.js';
import { Worker } from '../sandbox/worker.js';

/** As long as the worker itself waits for its first read of a cluster. */
const FIRST_READ_MS = 600_000;

/** A fleet, and the built worker and CLI on it as an operator runs them. */
export class Rig {
  private worker: Worker | undefined;

  private constructor(
    readonly fleet: Fleet,
    readonly queue: string,
    readonly env: NodeJS.ProcessEnv,
    /** The requests of every program that runs with `env`. */
    readonly audit: AuditLog,
    readonly temporal: Client,
  ) {}

  /** The last argument says where its programs find the API server and Temporal, if not directly. */
  static async start(
    sandbox: Sandbox,
    queue: string,
    options: FleetOptions,
    {
      apiUrl = sandbox.description.apiUrl,
      address = sandbox.description.temporalAddress,
      namespace = 'default',
    } = {},
  ): Promise<Rig> {
    const [fleet, user, temporal] = await Promise.all([
      Fleet.start(sandbox, options),
      sandbox.cluster.newUser(),
      clientOf(address, namespace),
    ]);
    const KUBECONFIG = writeKubeconfig(join(fleet.directory, 'kubeconfig'), {
      ...user.credentials,
      url: apiUrl,
    });
    const env = {
      ...sandbox.environment(),
      KUBECONFIG,
      TEMPORAL_ADDRESS: address,
      TEMPORAL_NAMESPACE: namespace,
      REBOOTQ_QUEUE: queue,
    };
    return new Rig(fleet, queue, env, user.audit, temporal);
  }

  get nodes(): string[] {
    return [...this.fleet.simulator.machines.keys()];
  }

  /** Every setting is at its default, but for the nodes, the command, the slots and what `drain` has. */
  async startWorker(slots: number | string, drain: object = {}, args: string[] = []): Promise<Worker> {
    const { directory, nodeSelector, simulator } = this.fleet;
    const file = join(directory, 'settings.json');
    const limits = { maxConcurrent: slots };
    writeFileSync(
      file,
      JSON.stringify({ nodeSelector, reboot: { command: simulator.rebootCommand }, limits, drain }),
    );
    this.worker = new Worker(file, { env: this.env, args });
    return this.worker.ready(FIRST_READ_MS);
  }

  /** Runs the CLI with `-o json`, and times it from the start of its process. */
  async cli<T>(...args: string[]): Promise<{ json: T; ms: number }> {
    const began = Date.now();
    const stdout = await outputOf([process.execPath, REBOOTQ, ...args, '-o', 'json'], { env: this.env });
    const ms = Date.now() - began;
    return { json: JSON.parse(stdout) as T, ms };
  }

  /** Times a roll-out of every node, from the start of `run` until the last uncordon, and has the witness judge it. */
  async time(run: () => Promise<unknown>, maxConcurrent: number | string): Promise<number> {
    const { witness } = this.fleet;
    const began = Date.now();
    await run();
    await until('the witness has seen the last node return', () => witness.out.length === 0);
    await this.verify({ maxConcurrent, mustReboot: this.nodes });
    return (witness.timeline.at(-1)?.at ?? NaN) - began;
  }

  /** A figure from a roll-out that broke a promise would be worthless. */
  async verify(rules: Rules): Promise<void> {
    const violations = await this.fleet.violations(rules, this.audit);
    if (violations.length > 0) throw new Error(`The witness saw promises broken:\n${violations.join('\n')}`);
  }

  async close({ remove = true } = {}): Promise<void> {
    await this.worker?.stop();
    await this.temporal.connection.close();
    await this.fleet.close({ remove });
  }
}
