import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { freePort } from '../../worker/programs/free-port.js';
import { Cluster } from './cluster.js';
import { type Description, fileIn, readDescription } from './description.js';
import { type ControlPlaneOptions, type Operation, Owner } from './owner.js';
import { startApiServer } from './servers.js';

const USERS_OWN = /^(TEMPORAL_|KUBE|HELM_|REBOOTQ_|NODE_TEST_CONTEXT$|(https?|all|grpc)_proxy$)/i;

/** A running control plane and Temporal, whether this process started them or another did. */
export class Sandbox {
  readonly cluster: Cluster;

  private constructor(
    readonly description: Description,
    private readonly owner?: Owner,
  ) {
    this.cluster = this.#clusterAt('main', description.apiUrl);
  }

  /** Starts the servers. They end with `close`, or with this process. */
  static async start(options: ControlPlaneOptions = {}): Promise<Sandbox> {
    const owner = await Owner.start(options);
    return new Sandbox(owner.description, owner);
  }

  /** Uses the servers that another process has started in `directory`. */
  static async attach(directory: string): Promise<Sandbox> {
    try {
      const sandbox = new Sandbox(readDescription(directory));
      await sandbox.#ask('nextUser');
      return sandbox;
    } catch (cause) {
      throw new Error(`No sandbox runs in ${directory}. Unset REBOOTQ_SANDBOX to start a new one.`, {
        cause,
      });
    }
  }

  /** Attaches to the sandbox that `REBOOTQ_SANDBOX` names, or else starts one. */
  static open(options: ControlPlaneOptions = {}): Promise<Sandbox> {
    const directory = process.env.REBOOTQ_SANDBOX;
    return directory ? Sandbox.attach(directory) : Sandbox.start(options);
  }

  /** This process's environment, with the sandbox in place of the user's own cluster and Temporal. */
  environment(): NodeJS.ProcessEnv {
    const { directory, temporalAddress, temporalUiUrl } = this.description;
    return {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !USERS_OWN.test(name))),
      KUBECONFIG: fileIn(directory, 'kubeconfig'),
      KUBECACHEDIR: `${directory}/kubectl-cache`,
      TEMPORAL_ADDRESS: temporalAddress,
      TEMPORAL_NAMESPACE: 'default',
      TEMPORAL_CONFIG_FILE: fileIn(directory, 'temporalConfig'),
      REBOOTQ_UI_URL: temporalUiUrl,
    };
  }

  /** A certificate for 127.0.0.1 that the cluster's clients trust, for proxies and webhooks. */
  tls(): { cert: string; key: string } {
    const key = readFileSync(fileIn(this.description.directory, 'key'), 'utf8');
    return { cert: this.cluster.api.credentials.ca, key };
  }

  /** Kills Temporal, runs `meanwhile`, and starts it again with the same database and ports. */
  restartTemporal(meanwhile?: () => unknown): Promise<void> {
    return this.#outage('killTemporal', 'startTemporal', meanwhile);
  }

  /** Like `restartTemporal`, but it comes back with an empty database. */
  wipeTemporal(meanwhile?: () => unknown): Promise<void> {
    return this.#outage('killTemporal', 'wipeTemporal', meanwhile);
  }

  /** Kills the API server, runs `meanwhile`, and starts it again. */
  restartApiServer(meanwhile?: () => unknown): Promise<void> {
    return this.#outage('killApiServer', 'startApiServer', meanwhile);
  }

  /** Starts a second cluster: an API server with no controllers, which belongs to this process. */
  async startCluster(): Promise<{ cluster: Cluster; stop: () => Promise<void> }> {
    const name = `cluster-${randomBytes(4).toString('hex')}`;
    const url = `https://127.0.0.1:${await freePort()}`;
    const server = await startApiServer(this.description, name, url);
    const cluster = this.#clusterAt(name, url);
    return { cluster, stop: () => server.stop('SIGKILL').then(() => cluster.api.close()) };
  }

  /** Lets go, and stops the servers if this process started them. */
  async close(): Promise<void> {
    this.cluster.api.close();
    await this.owner?.stop();
  }

  readonly [Symbol.asyncDispose] = (): Promise<void> => this.close();

  #clusterAt(name: string, url: string): Cluster {
    return new Cluster(this.description, name, url, async () => Number(await this.#ask('nextUser')));
  }

  async #outage(begin: Operation, end: Operation, meanwhile?: () => unknown): Promise<void> {
    await this.#ask(begin);
    try {
      await meanwhile?.();
    } finally {
      await this.#ask(end);
    }
  }

  async #ask(operation: Operation): Promise<string> {
    const { controlUrl, token } = this.description;
    const headers = { authorization: token, connection: 'close' };
    const response = await fetch(`${controlUrl}/${operation}`, { method: 'POST', headers });
    const reply = await response.text();
    if (!response.ok) throw new Error(`The sandbox failed at ${operation}: ${reply}`);
    return reply;
  }
}
