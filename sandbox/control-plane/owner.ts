import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { freePort } from '../../worker/programs/free-port.js';
import type { ServerProcess } from '../../worker/programs/server-process.js';
import type { Manifest } from '../kube/api.js';
import { writeKubeconfig } from '../kube/kubeconfig.js';
import { program } from '../programs.js';
import { type Description, fileIn } from './description.js';
import { loadEtcd } from './etcd-load.js';
import { USER_COUNT, writeIdentities } from './identities.js';
import { adminOf, startApiServer, startController, startEtcd, startTemporal } from './servers.js';

/** What to start. */
export interface ControlPlaneOptions {
  /** A directory to create for the files, and to remove at the end. Default: a temporary one. */
  directory?: string;
  /** Whether Temporal serves its UI. Default: yes. */
  ui?: boolean;
  /** Whether the controller manager and the scheduler run. Default: yes. */
  controllers?: boolean;
  /**
   * Names of nodes that will have a real kubelet. Each gets a kubelet's identity, and the control plane then
   * judges the health of all nodes, which simulated ones would not pass. Default: none.
   */
  realNodes?: string[];
  /** The objects of a large cluster, which is there from the start. The servers then spare memory. Default: none. */
  preload?: Iterable<Manifest>;
}

/** What any process can ask of the one that owns the servers. */
export type Operation =
  'nextUser' | 'killTemporal' | 'startTemporal' | 'wipeTemporal' | 'killApiServer' | 'startApiServer';

/** The servers of a control plane, in the process that started them. */
export class Owner {
  readonly #running = new Map<string, ServerProcess>();
  readonly #control: Server;
  readonly #inTurn = pLimit(1);
  #users = 0;

  private constructor(readonly description: Description) {
    this.#control = createServer((request, response) => {
      if (request.headers.authorization !== description.token) return void response.writeHead(401).end();
      this.#inTurn(() => this.#perform(request.url?.slice(1) as Operation)).then(
        (result) => response.end(String(result ?? '')),
        (error) => response.writeHead(500).end(String(error)),
      );
    });
    process.once('exit', this.#abandon);
  }

  static async start(options: ControlPlaneOptions): Promise<Owner> {
    const { directory, ui = true, controllers = true, realNodes = [], preload } = options;
    // In turn, since several come from one package.
    for (const name of ['temporal', 'etcd', 'kube-apiserver', 'kubectl'] as const) await program(name);
    if (directory) mkdirSync(directory, { mode: 0o700 });
    const owner = new Owner({
      pid: process.pid,
      directory: resolve(directory ?? mkdtempSync(join(tmpdir(), 'rebootq-sandbox-'))),
      token: randomBytes(16).toString('hex'),
      controlUrl: `http://127.0.0.1:${await freePort()}`,
      etcdUrl: `http://127.0.0.1:${await freePort()}`,
      apiUrl: `https://127.0.0.1:${await freePort()}`,
      temporalAddress: `127.0.0.1:${await freePort()}`,
      temporalUiUrl: ui ? `http://127.0.0.1:${await freePort()}` : undefined,
      realNodes,
      large: preload !== undefined,
    });
    try {
      await owner.#startAll(controllers, preload);
    } catch (error) {
      await owner.stop();
      throw error;
    }
    return owner;
  }

  /** Stops the servers and removes their files. */
  async stop(): Promise<void> {
    this.#control.close().closeAllConnections();
    await this.#inTurn(() => Promise.all([...this.#running.keys()].map((name) => this.#kill(name))));
    process.off('exit', this.#abandon);
    this.#abandon();
  }

  async #startAll(controllers: boolean, preload: Iterable<Manifest> | undefined): Promise<void> {
    const { description } = this;
    const { directory, apiUrl, controlUrl } = description;
    writeIdentities(description);
    writeFileSync(fileIn(directory, 'temporalConfig'), '[profile.default]\n');
    const kubernetes = async (): Promise<void> => {
      await this.#ensure('etcd', () => startEtcd(description));
      if (preload) await loadEtcd(description.etcdUrl, 'main', preload);
      await this.#perform('startApiServer');
      writeKubeconfig(fileIn(directory, 'kubeconfig'), adminOf(description, apiUrl));
      for (const name of controllers ? (['kube-controller-manager', 'kube-scheduler'] as const) : []) {
        await this.#ensure(name, () => startController(description, name));
      }
    };
    for (const result of await Promise.allSettled([kubernetes(), this.#perform('startTemporal')])) {
      if (result.status === 'rejected') throw result.reason;
    }
    await once(this.#control.listen(Number(new URL(controlUrl).port), '127.0.0.1'), 'listening');
    writeFileSync(fileIn(directory, 'description'), JSON.stringify(description, null, 2), { mode: 0o600 });
  }

  async #perform(operation: Operation): Promise<number | void> {
    const { description } = this;
    switch (operation) {
      case 'nextUser':
        return this.#users++ % USER_COUNT;
      case 'killTemporal':
        return this.#kill('temporal');
      case 'startTemporal':
        return this.#ensure('temporal', () => startTemporal(description));
      case 'wipeTemporal':
        await this.#kill('temporal');
        rmSync(fileIn(description.directory, 'temporalData'), { recursive: true });
        return this.#perform('startTemporal');
      case 'killApiServer':
        return this.#kill('apiserver');
      case 'startApiServer':
        return this.#ensure('apiserver', () => startApiServer(description, 'main', description.apiUrl));
    }
  }

  async #ensure(name: string, start: () => Promise<ServerProcess>): Promise<void> {
    if (this.#running.has(name)) return;
    const server = await start();
    this.#running.set(name, server);
    void server.exited.then((how) => {
      if (this.#running.get(name) !== server) return;
      this.#running.delete(name);
      console.error(`The sandbox's ${name} ended (${how}). Its log is in ${this.description.directory}.`);
    });
  }

  async #kill(name: string): Promise<void> {
    const server = this.#running.get(name);
    this.#running.delete(name);
    await server?.stop('SIGKILL');
  }

  readonly #abandon = (): void => {
    for (const server of this.#running.values()) void server.stop('SIGKILL');
    rmSync(this.description.directory, { recursive: true, force: true, maxRetries: 5 });
  };
}
