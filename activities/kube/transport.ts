import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';

export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/**
 * HTTP to the API server, with the Kubernetes client's credentials, TLS and proxy settings.
 * The client's own calls open a connection each, and cannot time out.
 */
export class Transport {
  readonly server: string;
  private agent: http.Agent | undefined;
  private identity = '';

  constructor(private readonly config: KubeConfig) {
    this.server = (config.getCurrentCluster()?.server ?? '').replace(/\/+$/, '');
  }

  /** Resolves when the reply's headers have come. */
  async send({ method, path, headers, body, signal }: HttpRequest): Promise<IncomingMessage> {
    // Node sends the body of a DELETE only if it is given a length.
    const length = body === undefined ? {} : { 'Content-Length': Buffer.byteLength(body) };
    const options: https.RequestOptions = {
      method,
      headers: { 'User-Agent': 'rebootq', ...length, ...headers },
    };
    await this.config.applyToHTTPSOptions(options);
    const url = new URL(this.server + path);
    const protocol = url.protocol === 'http:' ? http : https;
    if (!this.config.getCurrentCluster()?.proxyUrl) options.agent = this.agentFor(protocol, options);
    return new Promise((resolve, reject) => {
      protocol
        .request(url, { ...options, signal }, resolve)
        .on('error', reject)
        .end(body);
    });
  }

  /** Drops idle connections, which after a timeout are likely to be dead too. */
  dropIdle(): void {
    for (const sockets of Object.values(this.agent?.freeSockets ?? {})) sockets?.forEach((s) => s.destroy());
  }

  private agentFor(protocol: typeof http | typeof https, { cert }: https.RequestOptions): http.Agent {
    const identity = cert?.toString() ?? '';
    if (!this.agent || identity !== this.identity) {
      this.dropIdle();
      this.agent = new protocol.Agent({ keepAlive: true, maxFreeSockets: 32 });
      this.identity = identity;
    }
    return this.agent;
  }
}
