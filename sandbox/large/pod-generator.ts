import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Sandbox } from '../control-plane/sandbox.js';
import type { Pod } from '../kube/objects.js';
import type { LargeCluster } from './large-cluster.js';
import { realPod } from './real-pod.js';
import { filledOut } from './stored-pod.js';

const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };

/** Stands before the API server, fills out the pods in its lists and watches, and passes all else on as it is. */
export class PodGenerator implements Disposable {
  /** The pods that have been listed, and their JSON. */
  readonly listed = { pods: 0, bytes: 0 };
  readonly #server: Server;
  readonly #agent: Agent;
  readonly #watches = new Set<ServerResponse>();
  readonly #fillOut: (pod: Pod) => Pod;

  constructor(
    private readonly sandbox: Sandbox,
    { apps, nodes }: LargeCluster,
  ) {
    const byName = new Map(apps.map((app) => [app.name, app]));
    let index = 0;
    this.#fillOut = (pod) => {
      const app = byName.get(pod.metadata.labels?.app ?? '');
      index = (index + 1) % (nodes * 250);
      return app ? filledOut(pod, realPod({ index, app, node: index % nodes }, nodes)) : pod;
    };
    this.#agent = new Agent({ ca: sandbox.cluster.api.credentials.ca, keepAlive: true });
    this.#server = createServer(sandbox.tls(), (call, reply) => {
      this.#serve(call, reply).catch(() => reply.destroy());
    });
  }

  /** Resolves to its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Ends every watch as an API server does when the watch's version is too old. */
  expireWatches(): void {
    for (const reply of this.#watches) reply.end(`${JSON.stringify(EXPIRED)}\n`);
    this.#watches.clear();
  }

  readonly [Symbol.dispose] = (): void => {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  };

  async #serve(call: IncomingMessage, reply: ServerResponse): Promise<void> {
    const url = new URL(this.sandbox.description.apiUrl + (call.url ?? ''));
    const hasPods = url.pathname === '/api/v1/pods';
    const headers = { ...call.headers, ...(hasPods && { 'accept-encoding': 'identity' }) };
    const onward = request(url, { method: call.method, headers, agent: this.#agent });
    onward.on('error', () => reply.destroy());
    reply.on('close', () => (this.#watches.delete(reply), reply.writableFinished || onward.destroy()));
    const [answer] = (await once(call.pipe(onward), 'response')) as [IncomingMessage];
    const status = answer.statusCode ?? 502;
    if (status === 200 && url.searchParams.has('watch')) return this.#watch(answer, reply, hasPods);
    if (status !== 200 || !hasPods) return pipeline(answer, reply.writeHead(status, answer.headers));
    const list = (await json(answer)) as { items: Pod[] };
    const page = JSON.stringify({ ...list, items: list.items.map(this.#fillOut) });
    this.listed.pods += list.items.length;
    this.listed.bytes += page.length;
    reply.end(page);
  }

  #watch(answer: IncomingMessage, reply: ServerResponse, hasPods: boolean): void {
    this.#watches.add(reply);
    reply.flushHeaders();
    reply.on('close', () => answer.destroy());
    createInterface({ input: answer })
      .on('error', () => reply.destroy())
      .on('close', () => reply.end())
      .on('line', (line) => {
        if (reply.writableEnded) return;
        if (!hasPods) return void reply.write(`${line}\n`);
        const { type, object } = JSON.parse(line) as { type: string; object: Pod };
        reply.write(`${JSON.stringify({ type, object: this.#fillOut(object) })}\n`);
      });
  }
}
