import { join } from 'node:path';
import { freePort } from '../worker/programs/free-port.js';
import { startTemporalServer, type TemporalServer } from '../worker/programs/temporal-server.js';

/** What a namespace's clients and workers have asked of Temporal so far. */
export interface Usage {
  /** The server's own count of the calls and commands that Temporal Cloud bills as Actions. */
  actions: number;
  /** All calls, billed or not. */
  calls: number;
}

/** A Temporal whose metrics can be read. */
export class MeteredTemporal implements AsyncDisposable {
  private constructor(
    private readonly server: TemporalServer,
    private readonly metricsUrl: string,
  ) {}

  static async start(directory: string, namespaces: string[]): Promise<MeteredTemporal> {
    const port = await freePort();
    const server = await startTemporalServer({
      dbFile: join(directory, 'metered-temporal.db'),
      ui: false,
      namespaces,
      args: [`--metrics-port=${port}`],
    });
    return new MeteredTemporal(server, `http://127.0.0.1:${port}/metrics`);
  }

  get address(): string {
    return this.server.address;
  }

  /** The name of the namespace must have only letters and digits, since the metrics change other characters. */
  async usageOf(namespace: string): Promise<Usage> {
    const lines = (await (await fetch(this.metricsUrl)).text()).split('\n');
    const labels = [`namespace="${namespace}"`, 'service_name="frontend"'];
    const sum = (metric: string): number =>
      lines
        .filter((line) => line.startsWith(`${metric}{`) && labels.every((label) => line.includes(label)))
        .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
    const usage = { actions: sum('action'), calls: sum('service_requests') };
    // Starting the queue's workflow is an action, so none means that the metric has another name.
    if (usage.actions === 0)
      throw new Error(`Temporal's metrics count no action in the namespace ${namespace}.`);
    return usage;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.server.stop();
  }
}
